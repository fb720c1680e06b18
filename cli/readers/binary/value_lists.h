/* A tf.train.Example or an OFRecord, as what both are: named lists of values. */
#pragma once

#include "cli/readers/cells/named_row.h"

typedef enum { LIST_BYTES, LIST_FLOAT, LIST_DOUBLE, LIST_INT32, LIST_INT64 } list_type;

typedef struct {
    span name;
    list_type type;
    const void *items;
    size_t count;
} value_list;

typedef struct {
    value_list *items;
    size_t count;
} value_lists;

/* The lists live in the arena. */
bool value_lists_of_example(span bytes, arena *memory, value_lists *lists, error *err);
bool value_lists_of_ofrecord(span bytes, arena *memory, value_lists *lists, error *err);

/* Adds one of the list's values to the row's last cell. */
bool value_list_copy(const value_list *list, size_t index, named_row *row, error *err);
