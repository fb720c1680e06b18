/* Folds runs into one, so that a look-up has few to try, and hidden rows give their room back.
 *
 * A merge takes many transactions, and may rest between any two. Each moves a stretch of keys to
 * the new run and frees the segments that held them, so a merge needs little room of its own. */
#pragma once

#include "cache/row_store.h"

/* These calls are for whoever commits, one at a time. */

/* A commit of so many rows earns merging in proportion to them. */
void run_merge_note_commit(row_store *store, size_t rows);

/* Takes one transaction of the merging that commits have earned, and says whether there is more.
 * Whether it fails or not, the store holds the same rows as before. */
bool run_merge_some(row_store *store, bool *more, error *err);

/* Call before a commit. It has work to do only if a commit was cut short, or if merging has kept
 * failing or been put off. */
bool run_merge_make_room(row_store *store, error *err);
