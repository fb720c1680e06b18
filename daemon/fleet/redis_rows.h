/* A generation's buckets, as the remote tier of a replica's rows. */
#pragma once

#include "cache/row_remote.h"
#include "daemon/fleet/generation.h"
#include "daemon/net/redis/map.h"

/* Must outlive every reader that is made from it. */
typedef struct {
    redis_map *map;
    const redis_keys *keys;
    generation generation;
    uint32_t row_floats;
    double budget;        /* seconds, for each request's read */
    double patient_until; /* by clock_seconds, for all patient reads together */
} redis_rows;

row_remote redis_rows_as_remote(redis_rows *rows);
