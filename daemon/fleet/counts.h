/* What a daemon shows of its part in a fleet. Any thread may read and change these. */
#pragma once

#include <stdatomic.h>

typedef struct {
    atomic_uint_fast64_t generations, updates; /* published, or followed */
    atomic_uint_fast64_t rows_published, published_step;
    atomic_uint_fast64_t degraded_ids, forwarded, rejected;
    _Atomic double lag;        /* of the last update: from its first change to its serving here */
    _Atomic double current_at; /* by clock_seconds: when nothing newer was last known to exist */
} fleet_counts;
