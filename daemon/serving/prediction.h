/* A request for scores, whichever protocol it came by. */
#pragma once

#include "daemon/api/service.h"

typedef struct {
    const float *scores; /* one for each row */
    uint32_t count, unknown_ids, degraded_ids;
    const char *version;
    uint64_t step;
} prediction_result;

typedef struct prediction {
    work_item item;
    columns input;
    /* Called once, with one of the two, perhaps on another thread. The result is only lent. */
    void (*done)(struct prediction *p, const prediction_result *result, const error *failure);
    double deadline; /* by clock_seconds; 0 for none */
    double queued_at;
    uint32_t first_row; /* within its group */
} prediction;

/* Scores on the calling thread's lane, or queues for the dispatcher. The prediction and what it
 * borrows, about `bytes` in all, must last until `done`. */
void prediction_start(service *s, unsigned lane_number, prediction *p, size_t bytes);

/* The handler of the service's dispatcher. */
work_handler prediction_dispatch;
