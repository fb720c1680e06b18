#include "daemon/api/kserve/tensor.h"

#include "base/memory.h"

#include <inttypes.h>

enum { WIDEST_ROW = 1 << 24 };

static const datatype datatypes[] = {
    {"BOOL", ELEMENT_BOOL, 1},       {"INT8", ELEMENT_SIGNED, 1},
    {"INT16", ELEMENT_SIGNED, 2},    {"INT32", ELEMENT_SIGNED, 4},
    {"INT64", ELEMENT_SIGNED, 8},    {"UINT8", ELEMENT_UNSIGNED, 1},
    {"UINT16", ELEMENT_UNSIGNED, 2}, {"UINT32", ELEMENT_UNSIGNED, 4},
    {"UINT64", ELEMENT_UNSIGNED, 8}, {"FP32", ELEMENT_FLOAT, 4},
    {"FP64", ELEMENT_FLOAT, 8},      {"BYTES", ELEMENT_BYTES, 4},
};

bool tensor_set_type(input_tensor *t, span name, error *err) {
    for (t->type = datatypes; t->type < datatypes + COUNT_OF(datatypes); t->type++)
        if (span_is(name, t->type->name))
            return true;
    t->type = NULL;
    return fail(err, ERROR_INVALID,
                "the datatype \"%s\" is not taken; use BYTES, FP32, FP64, BOOL or an integer type "
                "such as INT64",
                span_printable(name).text);
}

bool tensor_set_shape(input_tensor *t, const int64_t *sizes, size_t rank, error *err) {
    if (rank > 2)
        return fail(err, ERROR_INVALID, "the shape has %zu sizes; use [rows] or [rows, values]",
                    rank);
    int64_t rows = rank > 0 ? sizes[0] : 1, width = rank > 1 ? sizes[1] : 1;
    if (rows < 0 || rows > MOST_MESSAGE_EXAMPLES)
        return fail(err, ERROR_INVALID,
                    "the shape has %" PRId64 " rows; a request may have 0 to %d", rows,
                    MOST_MESSAGE_EXAMPLES);
    if (width < 0 || width > WIDEST_ROW)
        return fail(err, ERROR_INVALID,
                    "the shape has %" PRId64 " values a row; it may have 0 to %d", width,
                    WIDEST_ROW);
    t->rows = (uint32_t)rows;
    t->width = (uint32_t)width;
    return true;
}

static size_t count_of(const input_tensor *t) {
    return (size_t)t->rows * t->width;
}

bool tensor_check_count(const input_tensor *t, size_t count, error *err) {
    return count == count_of(t) ||
           fail(err, ERROR_INVALID, "has %zu %s values, but its shape asks for %zu", count,
                t->type->name, count_of(t));
}

static int64_t integer_at(const char *element, size_t size, bool is_signed) {
    uint64_t bits = 0, sign = (uint64_t)1 << (8 * size - 1);
    memcpy(&bits, element, size);
    return (int64_t)(is_signed ? (bits ^ sign) - sign : bits);
}

static bool take_booleans(column *c, const char *elements, size_t size, arena *memory, error *err) {
    static const token words[] = {{"false", 5, TOKEN_TEXT}, {"true", 4, TOKEN_TEXT}};
    token *tokens = arena_allocate(memory, c->count, sizeof *tokens, err);
    for (size_t i = 0; tokens && i < c->count; i++)
        tokens[i] = words[integer_at(elements + i * size, size, false) != 0];
    c->kind = VALUES_TOKENS;
    c->tokens = tokens;
    return tokens != NULL;
}

/* Raw data follows a header of any length, so it may not be aligned. */
static const void *aligned(const void *elements, size_t count, size_t size, arena *memory,
                           error *err) {
    if ((uintptr_t)elements % size == 0)
        return elements;
    void *copy = arena_allocate(memory, count, size, err);
    return copy ? memcpy(copy, elements, count * size) : NULL;
}

static const int64_t *widened(const input_tensor *t, const char *elements, size_t size,
                              arena *memory, error *err) {
    if (size == sizeof(int64_t))
        return aligned(elements, count_of(t), size, memory, err);
    int64_t *ids = arena_allocate(memory, count_of(t), sizeof *ids, err);
    for (size_t i = 0; ids && i < count_of(t); i++)
        ids[i] = integer_at(elements + i * size, size, t->type->kind == ELEMENT_SIGNED);
    return ids;
}

bool tensor_take_elements(input_tensor *t, const void *elements, size_t size, arena *memory,
                          error *err) {
    column *c = &t->values;
    c->count = count_of(t);
    if (c->count == 0)
        return true;
    if (t->type->kind == ELEMENT_BOOL)
        return take_booleans(c, elements, size, memory, err);
    if (t->type->kind == ELEMENT_FLOAT) {
        c->kind = size == sizeof(float) ? VALUES_NUMBERS : VALUES_DOUBLES;
        c->any = aligned(elements, c->count, size, memory, err);
    } else {
        c->kind = VALUES_IDS;
        c->is_unsigned = t->type->kind == ELEMENT_UNSIGNED;
        c->ids = widened(t, elements, size, memory, err);
    }
    return c->any != NULL;
}

/* In raw data, each BYTES element follows its length. */
static bool take_strings(input_tensor *t, span bytes, arena *memory, error *err) {
    size_t room = size_min(count_of(t), bytes.size / sizeof(uint32_t)), count = 0;
    token *tokens = arena_allocate(memory, room, sizeof *tokens, err);
    if (!tokens)
        return false;
    for (uint32_t size; bytes.size > 0; bytes = span_after(bytes, size), count++) {
        if (!span_take(&bytes, &size, sizeof size) || size > bytes.size)
            return fail(err, ERROR_INVALID,
                        "value %zu is cut short; each must follow its length, in 4 bytes", count);
        if (count < room)
            tokens[count] = (token){bytes.data, size, TOKEN_TEXT};
    }
    t->values = (column){t->values.name, VALUES_TOKENS, .tokens = tokens, .count = count};
    return tensor_check_count(t, count, err);
}

bool tensor_take_raw(input_tensor *t, span bytes, arena *memory, error *err) {
    if (t->type->kind == ELEMENT_BYTES)
        return take_strings(t, bytes, memory, err);
    if (bytes.size != count_of(t) * t->type->size)
        return fail(err, ERROR_INVALID, "has %zu bytes, but its shape asks for %zu of %s",
                    bytes.size, count_of(t) * t->type->size, t->type->name);
    return tensor_take_elements(t, bytes.data, t->type->size, memory, err);
}
