/* Pending rows: a large commit's buffer, stored as it is until its rows are in their tables.
 *
 * LMDB keeps each page that a transaction changes in memory, and scattered rows change a page each.
 * So a large commit is one small transaction that stores the pending rows, and then many that move
 * them into the tables. Meanwhile, and after a crash, a pending row hides the one in its table. */
#pragma once

#include "cache/write_buffer.h"

/* Stores the buffer, in place of any earlier pending rows. */
bool pending_rows_put(const row_store *store, transaction *t, const write_buffer *b, error *err);
bool pending_rows_remove(const row_store *store, transaction *t, error *err);

bool pending_rows_count(const row_store *store, transaction *t, uint64_t *count, error *err);

/* Reads the pending rows into an empty buffer, which grows if it has to. */
bool pending_rows_get(const row_store *store, transaction *t, write_buffer *b, error *err);
