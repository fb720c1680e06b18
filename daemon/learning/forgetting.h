/* Removing the rows of forgotten ids from a model. For the thread that has its trainer. */
#pragma once

#include "daemon/journal/forgotten.h"
#include "model/training/trainer.h"

/* Of the request with that number, whose mark the learner has met. */
bool forgetting_obey(trainer *t, journal *j, uint64_t number, error *err);

/* The requests that a model may have missed, by the place that its progress has: all of them, if it
 * comes from elsewhere. */
typedef struct {
    uint64_t last_at; /* those made after so many examples are left for their marks */
    uint64_t next;    /* the number to go on from: 0 at first, and NO_RECORD when all is done */
} missed_requests;

/* Goes on until all is done, or the trainer needs a commit. */
bool forgetting_make_up(trainer *t, journal *j, missed_requests *missed, error *err);
