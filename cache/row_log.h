/* What one thread needs to keep a copy of the rows elsewhere, while another updates them: a log of
 * changes, and a way to read the rest. Start the log, have the rows committed, and then take the
 * log and read stored rows in any order. Whatever was read last of a key is then its row. */
#pragma once

#include "cache/row_cursor.h"
#include "cache/write_buffer.h"

/* Forgets what an earlier log held. The new one is given up once it would pass `bytes`. */
void row_log_start(row_tiers *tiers, size_t bytes);
void row_log_stop(row_tiers *tiers);

/* Swaps the log with `changes`, which is empty, and runs the action between two updates. `since` is
 * when its first change was made, in milliseconds since 1970, or 0. False if it was given up. */
bool row_log_take(row_tiers *tiers, write_buffer *changes, uint64_t *since, locked_action action);

/* Adds stored rows to `rows`, in order from `*from`, and moves that on. It leaves out those that
 * have changed since they were stored, for the log has them. */
bool row_log_read_stored(row_tiers *tiers, row_key *from, write_buffer *rows, bool *ended,
                         error *err);
