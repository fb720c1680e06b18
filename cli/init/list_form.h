/* Whether a column's cells are lists, and the values in them. */
#pragma once

#include "cli/init/sample.h"

/* Splits one cell after another. With `separator` set and all else zeros, it is ready. */
typedef struct {
    const char *separator;               /* NULL where a cell is one value */
    ARRAY(token) values;                 /* of the last cell, the missing ones too */
    bool has_weights, has_other_members; /* it is an object of numbers, or of something else */
    sizes weights;                       /* in all printed objects so far */
    token_origin origin;
    arena memory;
} cell_splitter;

/* A cell that training would refuse is ERROR_INVALID. */
bool cell_split(cell_splitter *s, const sample_cell *cell, error *err);
void cell_splitter_free(cell_splitter *s);

/* Gives PRINTED_LIST for lists that need no separator, and NULL for a column that has no lists. */
bool find_list_separator(const sample *s, const sample_column *c, const char **separator,
                         error *err);
