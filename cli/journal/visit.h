/* A state folder's journal, for the commands that read it whether or not its daemon runs. */
#pragma once

#include "daemon/journal/journal.h"
#include "daemon/serving/state_folder.h"

typedef struct {
    state_folder state;
    journal *journal;
    uint64_t opened_at;  /* it shows every event that was received before this time */
    bool is_stopped;     /* the daemon's learning is paused or halted */
    bool doubts_backlog; /* it is halted, or its breaker holds the backlog or has yet to see it */
    uint64_t learned;    /* the journal's examples before the place where the learner stands */
    model_settings *stored; /* of the serving version; NULL if its store is lost */
} visit;

/* Waits up to `patience` seconds for a running daemon's breaker to judge what has come so far.
 * Close it even if this fails. */
bool visit_open(visit *v, const char *state, double patience, error *err);
void visit_close(visit *v);

/* The serving version's settings, or if its store is lost, those that the daemon started with. */
const model_settings *visit_settings(const visit *v);
