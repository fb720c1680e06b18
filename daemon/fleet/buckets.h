/* The learner's side of a generation's buckets. Calls fail with ERROR_NOT_FOUND once Redis is seen
 * to have lost a write. After any other failure, repeat the same call. */
#pragma once

#include "daemon/fleet/generation.h"
#include "daemon/net/redis/client.h"
#include "model/store/mirror.h"

/* Start from zeros, with the first two set. */
typedef struct {
    redis_client *redis;
    const redis_keys *keys;
    generation generation;
    uint32_t next_checked;
    arena memory;                  /* of the call at hand */
    uint64_t writes[MOST_BUCKETS]; /* that each has taken */
} bucket_set;

/* Forgets the last generation, and touches nothing. */
void buckets_begin(bucket_set *b, generation g);

/* Makes them all, empty. Returns at once if they have been. */
bool buckets_create(bucket_set *b, error *err);

bool buckets_write(bucket_set *b, const model_update *rows, uint32_t row_floats, error *err);

/* Checks the next few thousand, in turn. */
bool buckets_check(bucket_set *b, error *err);

/* Removes those of any generation. */
bool buckets_remove(bucket_set *b, generation g, error *err);
