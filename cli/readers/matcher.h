/* Finds the wanted columns among the cells of named rows. */
#pragma once

#include "cli/readers/cells/block_builder.h"
#include "cli/readers/column_history.h"

typedef struct matcher matcher;

/* Borrows `wanted` and the history, which it tells of each row. One serves for all files. */
matcher *matcher_create(const wanted_columns *wanted, column_history *history, error *err);
void matcher_destroy(matcher *m);

/* Adds the row to the block, or refuses it with an error that lacks the place. */
row_outcome matcher_add(matcher *m, const data_file *file, const named_row *row,
                        block_builder *block, error *err);
