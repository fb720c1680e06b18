/* A request for scores, whichever protocol it came by. */
#pragma once

#include "daemon/serving/served_model.h"

typedef struct {
    const float *scores; /* one for each candidate */
    uint32_t count, unknown_ids, degraded_ids;
    const char *version;
    uint64_t step;
} prediction_result;

typedef struct prediction {
    columns input;
    /* Called once, with a result or a failure. The result is only lent. */
    void (*done)(struct prediction *p, const prediction_result *result, const error *failure);
    double deadline; /* by clock_seconds; infinite if the client has set none */
} prediction;

/* Encodes the request at the calling worker's desk, scores it on a lane, and calls `done`. */
void prediction_run(served_model *s, unsigned desk_number, prediction *p);
