/* Folds runs into one, so that a look-up has few to try, and hidden rows give their room back.
 *
 * A merge takes many transactions, and may rest between any two. Each moves a stretch of keys to
 * the new run and frees the segments that held them, so a merge needs little room of its own. */
#pragma once

#include "cache/row_store.h"

/* Call after a commit of so many rows, on the thread that commits. It merges for a time in
 * proportion to them. Whether it fails or not, the store holds the same rows as before. */
bool run_merge_after_commit(row_store *store, size_t rows, error *err);

/* Call before a commit. It has work to do only if merges have kept failing. */
bool run_merge_make_room(row_store *store, error *err);
