/* Putting a version in the serving one's place: catching up, the gate, and the hand-over. On the
 * control thread only. */
#pragma once

#include "daemon/rollout/history.h"
#include "daemon/serving/served_model.h"

typedef struct {
    state_record record;    /* state.json as it will be; a pause that comes meanwhile is added */
    const char *digest;     /* of its checkpoint; empty for a rollback */
    const course *catch_up; /* whose records are pinned; or NULL, to learn from now on */
    double gate_tolerance;
    bool gated, forced, unattended;
    bool keeps_held_backlog; /* without a catch-up: keep what a pause or the breaker holds back */
} swap_order;

/* Returns the report, or NULL. Leaves in `*spare` the version that does not serve afterwards. */
json_t *swap_versions(served_model *s, version **spare, swap_order *order, error *err);

/* Removes the marks of a swap that failed, or that a crash cut short. Before any learner moves. */
void swap_settle_marks(served_model *s);

/* Makes a version that is held the first of a new journal, to learn from `start` on. */
bool swap_in_first(served_model *s, version *first, journal_position start, error *err);
