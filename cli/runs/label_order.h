/* Tells when examples come sorted by label. A model follows what it has seen lately, so it ends up
 * scoring everything as the last label, while its scores in training look excellent. */
#pragma once

#include "model/features/batch.h"

/* A streak is a stretch of examples with one label. */
typedef struct {
    uint64_t streaks, examples;
} streak_tally;

/* All zeros has seen no examples. */
typedef struct {
    uint64_t examples[2];      /* by label */
    streak_tally ended[2][64]; /* by label, and by the length's highest bit */
    bool label;                /* of the streak that is still open */
    uint64_t length;
} label_order;

void label_order_add(label_order *order, const batch *b);

/* Fails, with advice, if the examples so far are sorted. docs/runs.md has the rule. */
bool label_order_check(const label_order *order, error *err);
