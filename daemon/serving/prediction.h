/* A request for scores, whichever protocol it came by. */
#pragma once

#include "daemon/net/backlog.h"
#include "daemon/serving/served_model.h"

typedef struct {
    const float *scores; /* one for each candidate */
    uint32_t count, unknown_ids, degraded_ids;
    const char *version;
    uint64_t step;
} prediction_result;

typedef struct prediction {
    work_item item;
    columns input;
    /* Called once, with a result or a failure, perhaps on another thread. The result is only lent.
     */
    void (*done)(struct prediction *p, const prediction_result *result, const error *failure);
    call_times times; /* the caller sets the deadline, by clock_seconds */
    uint32_t first;   /* its first candidate within its group */
} prediction;

/* Scores on the calling thread's lane, or queues for the dispatcher. The prediction and what it
 * borrows, about `bytes` in all, must last until `done`. */
void prediction_start(served_model *s, unsigned lane_number, prediction *p, size_t bytes);

/* The handler of the served model's dispatcher. */
work_handler prediction_dispatch;
