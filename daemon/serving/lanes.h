/* A version's lanes. A lane is a scorer, with the counts of what it has scored. Each worker has
 * its own, unless a card has too little memory for that. Then the workers share them. */
#pragma once

#include "daemon/serving/feature_counts.h"

typedef struct {
    scorer *scorer;
    feature_counts *counts;
} lane;

typedef struct lanes lanes;

/* Makes all `count` lanes, for `workers` threads. */
lanes *lanes_create(model *m, unsigned count, unsigned workers, error *err);
void lanes_destroy(lanes *all);

/* A lane for this worker alone, until it is given back. Waits while none is free, and returns NULL
 * if `deadline`, a time of clock_seconds() or infinity, passes first. */
lane *lanes_take(lanes *all, unsigned worker, double deadline);
void lanes_give_back(lanes *all, lane *own);

/* From any thread: feature_counts_read of every lane. */
void lanes_read_counts(const lanes *all, feature_tally *tallies);
