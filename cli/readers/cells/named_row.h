/* A row as every format but CSV gives it: cells that carry their names, in any order. Values of
 * all types are text here, so that one set of rules says what they mean. */
#pragma once

#include "base/arena.h"
#include "base/memory.h"
#include "model/features/columns.h"

typedef enum {
    CELL_TEXT,  /* as in CSV: a list feature splits it, even under the first value rules */
    CELL_VALUE, /* one value */
    CELL_LIST,
    CELL_WEIGHTED, /* a list whose ids have weights */
} cell_shape;

/* Feedback events and sparse text say which cell is the label, whatever the config calls it. */
typedef enum { CELL_BY_NAME, CELL_IS_LABEL, CELL_IS_WEIGHT } cell_role;

typedef struct {
    span name;
    cell_shape shape;
    cell_role role;
    const char *fault;     /* why it cannot be read, which matters only if it is wanted; or NULL */
    uint32_t first, count; /* among the row's values */
    bool is_implied;       /* the row does not have it, and in its format that means 0 */
    bool is_number;        /* its values are amounts, even if they are whole */
} named_cell;

/* All zeros is an empty one. */
typedef struct {
    uint64_t place; /* its line in a text file, and else its number, from 1 */
    ARRAY(named_cell) cells;
    ARRAY(token) values;
    ARRAY(float) weights; /* at the places of the values of a CELL_WEIGHTED */
    bool is_event;        /* it is one example, whatever data.count says */
    bool weight_is_final; /* as `exported`: what an exported line says of itself */
    export_times exported;
    arena memory; /* for text that is not borrowed from the file's buffer */
} named_row;

void named_row_clear(named_row *row);
void named_row_free(named_row *row);

/* The first cell of this name but for case and spaces; or NULL. */
named_cell *named_row_find(const named_row *row, const char *name);

/* The values added after a cell are that cell's. */
bool named_row_add_cell(named_row *row, named_cell cell, error *err);
bool named_row_add_value(named_row *row, token value, error *err);
bool named_row_add_weighted(named_row *row, token id, float weight, error *err);
bool named_row_add_text(named_row *row, span text, error *err);

/* Adds a cell together with its only value. */
bool named_row_add_single(named_row *row, named_cell cell, span text, error *err);

/* The cell becomes a CELL_WEIGHTED with the first weight that is not 1. An id of weight 0 is left
 * out. */
bool named_row_add_id(named_row *row, span id, double weight, error *err);

bool named_row_add_integer(named_row *row, int64_t value, error *err);

/* As the shortest text that reads back the same, at 32 bits if it `is_single`. */
bool named_row_add_real(named_row *row, double value, bool is_single, error *err);
