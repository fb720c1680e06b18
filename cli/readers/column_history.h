/* Which files of named rows have had each wanted column. A cell that a row lacks is a missing
 * value, but a column that no file has, or that one has under another name, is a mistake. */
#pragma once

#include "base/team.h"
#include "cli/readers/formats/data_file.h"

typedef struct column_history column_history;

/* Borrows `wanted`. One serves for all files. */
column_history *column_history_create(const wanted_columns *wanted, error *err);
void column_history_destroy(column_history *h);

/* `chosen` has each wanted column's cell or NULL. */
bool column_history_add(column_history *h, const data_file *file, const named_row *row,
                        const named_cell *const *chosen, error *err);

/* Call it after each file's last row. */
bool column_history_end_file(column_history *h, const data_file *file, error *err);

/* Call it after the last file. Fails if a column never came. */
bool column_history_check(const column_history *h, error *err);

/* Collective: a column that any rank has seen counts as seen. */
bool column_history_pool(column_history *h, const team *ranks, error *err);

/* Of the row's names that are not wanted, the one most like `name`; empty if there is none. */
printable nearest_unused_name(const wanted_columns *w, const named_row *row, span name);
