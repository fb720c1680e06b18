/* One thread's way to Redis: single, behind sentinels or a cluster. It sends a list of commands as
 * one pipeline for each node, follows MOVED and ASK, and reconnects when it is next used.
 *
 * Replies belong to the client. They last until its next run has ended, which may so borrow from
 * them. */
#pragma once

#include "base/threads/chore.h"
#include "daemon/net/redis/map.h"

typedef struct redis_client redis_client;

/* Borrows the map, and connects to nothing. */
redis_client *redis_client_create(redis_map *map, redis_patience patience, error *err);
void redis_client_destroy(redis_client *c);

/* A client for a chore's turns. Stopping the chore ends whatever the client waits for. */
static inline redis_client *redis_client_for_chore(redis_map *map, chore *c, error *err) {
    enum { SILENCE_SECONDS = 10 };
    return redis_client_create(map, (redis_patience){SILENCE_SECONDS, &c->stopping}, err);
}

/* True if each call has a reply that is no error. Otherwise any of them may have been carried out,
 * and the error is ERROR_UNAVAILABLE. */
bool redis_run(redis_client *c, redis_call *calls, size_t count, error *err);

/* Runs one call, and returns its reply, or NULL on failure. */
const redisReply *redis_ask(redis_client *c, redis_call call, error *err);

/* Returns by the deadline, with whatever replies have come. It never looks for nodes itself, and so
 * counts on another client of the map to call redis_run now and then. */
void redis_run_until(redis_client *c, redis_call *calls, size_t count, double deadline);

/* When it last opened a connection, by clock_seconds. Redis may have restarted before that. */
double redis_client_connected_at(const redis_client *c);

/* Connects to all known nodes, as far as that gets by the deadline. */
void redis_client_prepare(redis_client *c, double deadline);
