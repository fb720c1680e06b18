/* Finds the wanted columns among the cells of named rows. A cell that a row lacks is a missing
 * value, but a column that no row of any file has is a mistake. */
#pragma once

#include "base/team.h"
#include "ops/readers/block_builder.h"
#include "ops/readers/data_file.h"

typedef struct matcher matcher;

/* Borrows `wanted`. One serves for all files. */
matcher *matcher_create(const wanted_columns *wanted, error *err);
void matcher_destroy(matcher *m);

/* Adds the row to the block, or refuses it with an error that lacks the place. */
row_outcome matcher_add(matcher *m, const data_file *file, const named_row *row,
                        block_builder *block, error *err);

/* After each file's last row. */
void matcher_end_file(matcher *m, const data_file *file);

/* After the last file's: fails if a column never came. */
bool matcher_check_all_seen(const matcher *m, error *err);

/* Collective: a column that any rank has seen counts as seen. */
bool matcher_pool_seen(matcher *m, const team *ranks, error *err);
