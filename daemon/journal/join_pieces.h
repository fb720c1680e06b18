/* The join's entries in the journal's file. Each change stores its entries as one piece, under the
 * number of the first. Adding only at one end and deleting at the other keeps the writes small. */
#pragma once

#include "daemon/journal/change.h"
#include "daemon/journal/join_queue.h"

/* Stores the queue's entries from the number `first` on. */
bool join_piece_add(journal_change *c, const join_queue *seen, uint64_t first, error *err);

/* The entries of the piece that begins with the number `first`, verified, and at least one. */
bool join_piece_get(journal *j, transaction *t, uint64_t first, span *entries, error *err);

/* Deletes whole pieces from `*first` on while they end by `end`, and moves `*first` past them. */
bool join_pieces_drop(journal_change *c, uint64_t *first, uint64_t end, error *err);
