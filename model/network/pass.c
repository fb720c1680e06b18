#include "model/network/pass.h"

#include <assert.h>
#include <string.h>

/* Lays arrays end to end. With no base it only measures. */
typedef struct {
    char *base;
    size_t used;
} layout;

static float *place(layout *l, size_t floats) {
    float *array = l->base ? (float *)(l->base + l->used) : NULL;
    l->used += transfer_room(floats);
    return array;
}

static size_t value_floats(const pass *p, const tensor *t) {
    return (size_t)(t->by_group ? p->group_count : p->sets[t->domain].count) * t->width;
}

static size_t gradient_floats(const pass *p, const tensor *t) {
    return t->gradient_width > 0 ? value_floats(p, t) : 0;
}

static size_t largest_tensor(const pass *p) {
    size_t floats = 0;
    for (tensor_id id = 0; id < p->network->tensor_count; id++)
        floats = size_max(floats, value_floats(p, &p->network->tensors[id]));
    return floats;
}

static size_t widest_tensor(const network *n) {
    size_t width = 0;
    for (tensor_id id = 0; id < n->tensor_count; id++)
        width = size_max(width, n->tensors[id].width);
    return width;
}

size_t pass_training_bytes(const pass *p) {
    size_t floats = 2 * largest_tensor(p); /* the scratch, and the packing of an input */
    for (tensor_id id = 0; id < p->network->tensor_count; id++)
        floats += value_floats(p, &p->network->tensors[id]) +
                  gradient_floats(p, &p->network->tensors[id]);
    return floats * sizeof(float);
}

static size_t packing_floats(const pass *p, const layer *l, precision_kind precision) {
    uint32_t rows = p->sets[p->network->tensors[l->input.tensor].domain].count;
    uint32_t inputs = l->weight->columns, outputs = l->weight->rows;
    return size_max(p->device->packed_floats((uint32_t)size_max(rows, outputs), inputs, precision),
                    p->device->packed_floats(inputs, outputs, precision));
}

static size_t largest_packing(const pass *p) {
    size_t floats = 0;
    for (uint32_t i = 0; i < p->network->layer_count; i++) {
        const layer *l = &p->network->layers[i];
        for (precision_kind kind = PRECISION_FP32; l->weight && kind <= PRECISION_FP16; kind++)
            floats = size_max(floats, packing_floats(p, l, kind));
    }
    return floats;
}

/* Gradients come first, because `by_key` must reach them with 32 bits. */
static size_t place_arrays(pass *p, bool training, void *base) {
    const network *n = p->network;
    layout l = {base, 0};
    for (tensor_id id = 0; training && id < n->tensor_count; id++)
        p->gradients[id] = place(&l, gradient_floats(p, &n->tensors[id]));
    for (tensor_id id = TENSOR_LOGIT + 1; id < n->tensor_count; id++)
        p->values[id] = place(&l, value_floats(p, &n->tensors[id]));
    p->context_sums = place(&l, widest_tensor(n));
    p->scratch = place(&l, largest_tensor(p));
    if (training || p->packs_weights)
        p->packing = place(&l, largest_packing(p));
    return size_max(l.used, 1);
}

bool pass_reserve(pass *p, bool training, error *err) {
    size_t bytes = place_arrays(p, training, NULL);
    if (training && bytes / 2 / sizeof(float) > UINT32_MAX)
        return fail(
            err, ERROR_FAILED,
            "a part of the batch needs %zu MiB; raise train.micro_batches, or set it to auto",
            bytes >> 20);
    if (!device_buffer_reserve(&p->memory, p->stream, bytes, err))
        return false;
    place_arrays(p, training, p->memory.data);
    return true;
}

void pass_forward(pass *p) {
    p->has_logit = false;
    for (uint32_t i = 0; i < p->network->layer_count; i++)
        p->network->layers[i].kind->forward(&p->network->layers[i], p);
}

void pass_backward(pass *p) {
    assert(p->mode.training);
    memset(p->has_gradient, 0, p->network->tensor_count * sizeof *p->has_gradient);
    for (uint32_t i = p->network->layer_count; i-- > 0;)
        p->network->layers[i].kind->backward(&p->network->layers[i], p);
}
