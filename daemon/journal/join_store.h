/* The join's part of the journal's file: its state, and its sightings in the pieces that they came
 * in. Only ever adding at one end and deleting at the other keeps its writes small. */
#pragma once

#include "daemon/journal/click_watch.h"
#include "daemon/journal/join.h"
#include "daemon/journal/join_queue.h"

/* Stored as it is. The numbers are of sightings, and rise in this order. */
typedef struct {
    uint64_t stored_from, remembered_from, open_from, end;
    join_counts counts;
    uint64_t clock;
    click_watch watch;
} join_state;

bool join_store_load(journal *j, join_state *state, join_queue *seen, error *err);

/* Brings the file from `before` to `state`, whose `stored_from` it moves. */
bool join_store_save(journal_change *c, const join_state *before, join_state *state,
                     const join_queue *seen, error *err);
