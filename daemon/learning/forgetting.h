/* Removing the rows of forgotten ids from a model. For the thread that has its trainer. */
#pragma once

#include "daemon/journal/forgotten.h"
#include "model/training/trainer.h"

/* Removes the rows that the request `number` names. Call it when the learner meets its mark. */
bool forgetting_obey(trainer *t, journal *j, uint64_t number, error *err);

/* A pass over the requests that a model may have missed. Its position in the journal tells which
 * those are. A model from another journal has missed them all. */
typedef struct {
    uint64_t last_at; /* those made after so many examples are left for their marks */
    uint64_t next;    /* the number to go on from: 0 at first, and NO_RECORD when all is done */
} missed_requests;

/* Removes the missed requests' rows until all is done, or the trainer needs a commit. */
bool forgetting_make_up(trainer *t, journal *j, missed_requests *missed, error *err);
