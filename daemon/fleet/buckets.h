/* The learner's side of a generation's buckets. Calls fail with ERROR_NOT_FOUND once Redis is seen
 * to have lost a write. After any other failure, repeat the same call. */
#pragma once

#include "daemon/fleet/generation.h"
#include "daemon/net/redis/client.h"
#include "model/store/mirror.h"

/* Start from zeros, with `redis` and `keys` set. */
typedef struct {
    redis_client *redis;
    const redis_keys *keys;
    generation generation;
    uint32_t next_checked;
    arena memory;                  /* of the call at hand */
    uint64_t writes[MOST_BUCKETS]; /* how many writes each bucket has taken */
} bucket_set;

/* Turns to a new generation. It sends nothing to Redis. */
void buckets_begin(bucket_set *b, generation g);

/* Creates all the generation's buckets, empty. Returns at once if that has been done. */
bool buckets_create(bucket_set *b, error *err);

bool buckets_write(bucket_set *b, const model_update *rows, uint32_t row_floats, error *err);

/* Checks that Redis has lost no write of the next few thousand buckets. */
bool buckets_check(bucket_set *b, error *err);

/* Removes the buckets of `g`, which may be another generation than the set's own. */
bool buckets_remove(bucket_set *b, generation g, error *err);
