#include "daemon/api/kserve/tensor.h"

#include "model/features/id_text.h"
#include "model/features/json_values.h"
#include "model/features/values.h"

#include <inttypes.h>

/* Keys come in any order, so the data is checked once the object has ended. */
typedef struct {
    json_scanner *in;
    input_tensor *tensor;
    int64_t sizes[2];
    size_t rank;
    bool has_shape, has_data, is_binary;
    int64_t binary_size;
    unsigned kinds_seen; /* a bit for each json_scalar_kind */
    size_t nested_rows, nested_width;
} parser;

static bool read_size(json_scanner *in, int64_t *size, error *err) {
    json_scalar scalar;
    if (!json_scan_scalar(in, &scalar, err))
        return false;
    span text = {scalar.value.data, scalar.value.size};
    if (scalar.kind != JSON_SCALAR_INTEGER || !span_is_digits(text) || text.size > 18)
        return fail(err, ERROR_INVALID, "`%s` is not a size", span_printable(text).text);
    *size = (int64_t)id_of_text(text);
    return true;
}

static bool read_dimension(void *context, error *err) {
    parser *p = context;
    int64_t beyond;
    return read_size(p->in, ++p->rank <= 2 ? &p->sizes[p->rank - 1] : &beyond, err);
}

static bool read_element(void *context, error *err) {
    parser *p = context;
    json_scalar scalar;
    if (!json_scan_scalar(p->in, &scalar, err))
        return false;
    p->kinds_seen |= 1U << scalar.kind;
    return column_add_token(&p->tensor->values, scalar.value, p->in->memory, err);
}

static bool read_element_or_row(void *context, error *err) {
    parser *p = context;
    size_t before = p->tensor->values.count;
    if (!json_scan_take(p->in, '['))
        return read_element(p, err);
    if (!json_scan_items(p->in, ']', read_element, p, err))
        return false;
    size_t width = p->tensor->values.count - before;
    if (p->nested_rows > 0 && width != p->nested_width)
        return fail(err, ERROR_INVALID, "row %zu has %zu values, but row 0 has %zu; pad with null",
                    p->nested_rows, width, p->nested_width);
    p->nested_rows++;
    p->nested_width = width;
    return true;
}

static bool read_parameter(void *context, error *err) {
    parser *p = context;
    span key;
    if (!json_scan_key(p->in, &key, err))
        return false;
    if (!span_is(key, "binary_data_size"))
        return json_scan_skip(p->in, err);
    p->is_binary = true;
    return read_size(p->in, &p->binary_size, err);
}

static bool claim(bool *seen, span key, error *err) {
    if (*seen)
        return fail(err, ERROR_INVALID, "the key \"%s\" is repeated", span_printable(key).text);
    return *seen = true;
}

static bool read_member(void *context, error *err) {
    parser *p = context;
    span key, type;
    if (!json_scan_key(p->in, &key, err))
        return false;
    if (json_scan_null(p->in))
        return true;
    if (span_is(key, "name"))
        return json_scan_string(p->in, &p->tensor->values.name, err);
    if (span_is(key, "datatype"))
        return json_scan_string(p->in, &type, err) && tensor_set_type(p->tensor, type, err);
    if (span_is(key, "shape"))
        return claim(&p->has_shape, key, err) && json_scan_array(p->in, read_dimension, p, err);
    if (span_is(key, "data"))
        return claim(&p->has_data, key, err) && json_scan_array(p->in, read_element_or_row, p, err);
    if (span_is(key, "parameters"))
        return json_scan_object(p->in, read_parameter, p, err);
    return json_scan_skip(p->in, err);
}

static bool check_kinds(const parser *p, error *err) {
    static const struct {
        unsigned kinds;
        const char *words;
    } allowed[] = {
        [ELEMENT_BOOL] = {1U << JSON_SCALAR_BOOLEAN, "true or false"},
        [ELEMENT_SIGNED] = {1U << JSON_SCALAR_INTEGER, "an integer"},
        [ELEMENT_UNSIGNED] = {1U << JSON_SCALAR_INTEGER, "an integer"},
        [ELEMENT_FLOAT] = {1U << JSON_SCALAR_INTEGER | 1U << JSON_SCALAR_REAL, "a number"},
        [ELEMENT_BYTES] = {1U << JSON_SCALAR_STRING, "a string"},
    };
    const datatype *type = p->tensor->type;
    return (p->kinds_seen & ~(allowed[type->kind].kinds | 1U << JSON_SCALAR_NULL)) == 0 ||
           fail(err, ERROR_INVALID, "its datatype is %s, so each value must be %s, or null",
                type->name, allowed[type->kind].words);
}

/* Rounds FP32 data to floats, so that it means the same as text and as binary data. */
static bool round_to_floats(column *c, arena *memory, error *err) {
    float *numbers = arena_allocate(memory, c->count, sizeof *numbers, err);
    for (size_t i = 0; numbers && i < c->count; i++)
        if (!value_as_number(c, i, &numbers[i], err))
            return fail_at(err, "value %zu", i);
    c->kind = VALUES_NUMBERS;
    c->numbers = numbers;
    return numbers != NULL;
}

static bool finish_data(const parser *p, error *err) {
    input_tensor *t = p->tensor;
    if (p->nested_rows > 0 && (p->nested_rows != t->rows || p->nested_width != t->width))
        return fail(err, ERROR_INVALID, "its data is [%zu, %zu], but its shape is [%u, %u]",
                    p->nested_rows, p->nested_width, t->rows, t->width);
    bool is_fp32 = t->type->kind == ELEMENT_FLOAT && t->type->size == sizeof(float);
    return tensor_check_count(t, t->values.count, err) && check_kinds(p, err) &&
           (!is_fp32 || round_to_floats(&t->values, p->in->memory, err));
}

static bool finish_binary(const parser *p, span *binary, error *err) {
    if ((uint64_t)p->binary_size > binary->size)
        return fail(err, ERROR_INVALID,
                    "binary_data_size is %" PRId64 ", but only %zu bytes are left after the JSON",
                    p->binary_size, binary->size);
    span own = {binary->data, (size_t)p->binary_size};
    *binary = span_after(*binary, own.size);
    return tensor_take_raw(p->tensor, own, p->in->memory, err);
}

static bool finish(const parser *p, span *binary, error *err) {
    if (!p->tensor->values.name.data || !p->tensor->type || !p->has_shape)
        return fail(err, ERROR_INVALID,
                    "an input needs a \"name\", a \"datatype\" and a \"shape\"");
    if (p->has_data == p->is_binary)
        return fail(err, ERROR_INVALID, "give either \"data\" or the parameter binary_data_size");
    return tensor_set_shape(p->tensor, p->sizes, p->rank, err) &&
           (p->is_binary ? finish_binary(p, binary, err) : finish_data(p, err));
}

bool json_scan_tensor(json_scanner *s, span *binary, input_tensor *t, error *err) {
    parser p = {.in = s, .tensor = t};
    if (json_scan_object(s, read_member, &p, err) && finish(&p, binary, err))
        return true;
    if (t->values.name.data)
        error_add_place(err, "input %s", span_printable(t->values.name).text);
    return false;
}
