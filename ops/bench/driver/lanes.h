/* Several lanes at once, as a daemon has them: each is a thread with an encoder and an urgent
 * scorer. All zeros is none yet. */
#pragma once

#include "ops/bench/driver/timing.h"

enum { MOST_LANES = 64 };

typedef struct {
    timed_model items[MOST_LANES];
} lane_list;

void lane_list_free(lane_list *lanes);

/* Unpacks all the requests, and then has `count` lanes take them in turn, each on a core of its own
 * while there are enough. The seconds run from the first request's start to the last one's end. */
bool time_lanes(lane_list *lanes, model *m, size_t count, message_range range, timing *result,
                error *err);
