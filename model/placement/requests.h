/* Made-up requests for a specimen. Most of their ids have rows, and some have none. */
#pragma once

#include "model/features/batch.h"
#include "model/placement/specimen.h"

/* Requests of different series have no id in common. */
enum { REQUEST_SERIES = 4 };

typedef struct {
    uint32_t candidates;
    uint32_t series;
    bool shares_context; /* if the model has context features */
    bool knows_all;      /* every id has a row */
} request_plan;

/* Replaces the batch, which was made for the specimen's settings. */
bool request_make_up(const specimen *s, request_plan plan, batch *out, error *err);
