/* With data.count: turns each row of a file into the examples that it stands for. It holds a window
 * of rows, and gives their examples mixed, since a model follows what it has seen lately. */
#pragma once

#include "cli/readers/cells/block_builder.h"

typedef struct counted_rows counted_rows;

/* Borrows `wanted`, which has a count. */
counted_rows *counted_rows_create(const wanted_columns *wanted, error *err);
void counted_rows_destroy(counted_rows *c);

/* Copies the only row of `source`. All its values are checked here, so that a bad row is refused
 * once and not for each example. That error is ERROR_INVALID, and names the place. */
bool counted_rows_add(counted_rows *c, block_builder *source, bool is_event, const char *file,
                      error *err);

/* Adds up to `most` examples to `block`; none if it needs more rows first, or has given all of a
 * file that has ended. Their text is valid until the next call. */
bool counted_rows_take(counted_rows *c, bool file_has_ended, uint32_t most, block_builder *block,
                       error *err);

/* Of the rows added since the file began, the share whose examples have been given. */
double counted_rows_progress(const counted_rows *c);

/* For a row without a count: fails if its label looks like a number of clicks. */
bool tally_check_absent(span name, span label, error *err);
