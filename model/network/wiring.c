#include "model/network/wiring.h"

#include "base/hash.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

dotted_name name_within(const char *owner, const char *name) {
    dotted_name joined;
    snprintf(joined.text, sizeof joined.text, "%s.%s", owner, name);
    return joined;
}

dotted_name name_numbered(const char *owner, size_t number) {
    char digits[24];
    snprintf(digits, sizeof digits, "%zu", number);
    return name_within(owner, digits);
}

slice add_tensor(network *n, tensor shape) {
    assert(n->tensor_count < MOST_TENSORS);
    n->tensors[n->tensor_count] = shape;
    return (slice){n->tensor_count++, 0, shape.width};
}

slice add_tensor_beside(network *n, slice neighbour, uint32_t width) {
    return add_tensor(n, (tensor){.domain = n->tensors[neighbour.tensor].domain,
                                  .width = width,
                                  .gradient_width = width});
}

slice add_tensor_like(network *n, slice model) {
    slice added = add_tensor_beside(n, model, model.width);
    const tensor *like = &n->tensors[model.tensor];
    tensor *t = &n->tensors[added.tensor];
    t->names = like->names ? like->names + model.first : NULL;
    if (model.width == like->width) {
        t->numbers_first = like->numbers_first;
        t->numbers_width = like->numbers_width;
    }
    return added;
}

void name_columns(network *n, slice columns, uint64_t name) {
    tensor *t = &n->tensors[columns.tensor];
    if (!t->names)
        t->names = arena_allocate(&n->memory, t->width, sizeof *t->names, &n->failure);
    n->failed |= !t->names;
    for (uint32_t i = 0; t->names && i < columns.width; i++)
        t->names[columns.first + i] = hash_at(name, i);
}

void name_columns_after(network *n, slice columns, const char *name) {
    name_columns(n, columns, hash_bytes(name, strlen(name)));
}

const uint64_t *column_names(const network *n, slice columns) {
    const uint64_t *names = n->tensors[columns.tensor].names;
    return names ? names + columns.first : NULL;
}

static const parameter *append(parameter *p, parameter shape, dotted_name name, size_t *floats) {
    *p = shape;
    memcpy(p->name, name.text, sizeof p->name);
    p->offset = *floats;
    *floats += parameter_size(p);
    return p;
}

const parameter *add_parameter(network *n, const char *owner, const char *name, parameter shape) {
    assert(n->parameter_count < MOST_PARAMETERS);
    return append(&n->parameters[n->parameter_count++], shape, name_within(owner, name),
                  &n->weight_count);
}

const parameter *add_statistic(network *n, const char *owner, const char *name, parameter shape) {
    assert(n->statistic_count < MOST_PARAMETERS);
    return append(&n->statistics[n->statistic_count++], shape, name_within(owner, name),
                  &n->statistic_floats);
}

void add_layer(network *n, layer added) {
    assert(n->layer_count < MOST_LAYERS);
    n->layers[n->layer_count++] = added;
}

void wiring_fails(network *n, const char *format, ...) {
    if (n->failed)
        return;
    n->failed = true;
    n->failure.kind = ERROR_USAGE;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(n->failure.message, sizeof n->failure.message, format, arguments);
    va_end(arguments);
}
