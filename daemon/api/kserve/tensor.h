/* An input tensor of the Open Inference Protocol, and its values as a column. Errors are
 * ERROR_INVALID, and do not name the tensor. */
#pragma once

#include "base/arena.h"
#include "model/features/columns.h"
#include "model/features/json_scanner.h"

typedef enum {
    ELEMENT_BOOL,
    ELEMENT_SIGNED,
    ELEMENT_UNSIGNED,
    ELEMENT_FLOAT,
    ELEMENT_BYTES,
} element_kind;

typedef struct {
    const char *name;
    element_kind kind;
    unsigned size; /* of an element in raw data; of its length, for BYTES */
} datatype;

typedef struct {
    const datatype *type;
    uint32_t rows, width;
    column values; /* row after row, without lengths; it has the tensor's name */
} input_tensor;

bool tensor_set_type(input_tensor *t, span name, error *err);
bool tensor_set_shape(input_tensor *t, const int64_t *sizes, size_t rank, error *err);

/* Whether that many values fill its shape. */
bool tensor_check_count(const input_tensor *t, size_t count, error *err);

/* Once it has a type and a shape: takes the protocol's raw form, which it may borrow. */
bool tensor_take_raw(input_tensor *t, span bytes, arena *memory, error *err);

/* Takes as many elements of `size` bytes as its shape has, of any kind but BYTES. */
bool tensor_take_elements(input_tensor *t, const void *elements, size_t size, arena *memory,
                          error *err);

/* Takes one member of a request's "inputs". If its data is binary, that is the start of `*binary`,
 * which moves past it. */
bool json_scan_tensor(json_scanner *s, span *binary, input_tensor *t, error *err);
