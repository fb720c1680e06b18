/* A connection to Redis on the event loop, which comes back by itself. Any fault ends the
 * connection: a refused command, a silence, a loss. So its user has one way to recover, which is to
 * start over when told that it is connected. All calls are on the loop's thread, unless they say
 * otherwise. */
#pragma once

#include "daemon/event_loop.h"
#include "daemon/redis/url.h"

#include <hiredis/hiredis.h>

typedef struct redis_link redis_link;

typedef struct {
    void (*connected)(void *context);
    void (*lost)(void *context, const error *cause); /* also after each failed attempt */
    void *context;
} redis_link_hooks;

/* From any thread. Borrows the URL. */
redis_link *redis_link_create(event_loop *loop, const redis_url *url, redis_link_hooks hooks,
                              error *err);

/* From any thread: makes the first attempt. */
void redis_link_start(redis_link *link);

/* Once the loop has stopped. */
void redis_link_destroy(redis_link *link);

/* Gets the hooks' context and a reply that is no error, valid during the call. */
typedef void redis_handler(void *context, const redisReply *reply);

/* The handler may be NULL, and is not called if the connection ends first. Does nothing while there
 * is no connection. */
void redis_link_send(redis_link *link, redis_command command, redis_handler *handle);

/* Ends the connection for a fault that the user found. */
void redis_link_drop(redis_link *link, const char *cause);
