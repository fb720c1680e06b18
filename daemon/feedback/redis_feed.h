/* Brings feedback from a Redis stream and list into the journal, on a thread of its own. */
#pragma once

#include "daemon/api/service.h"

typedef struct redis_feed redis_feed;

/* Once the service has a version. Redis need not be up. */
redis_feed *redis_feed_start(service *s, error *err);

/* Before the journal's writer stops. Frees the feed. */
void redis_feed_stop(redis_feed *f);

/* Waits until the journal has all that Redis holds now, if the service has one. Fails if Redis
 * cannot be reached, or after some seconds. Any thread may call it. */
bool redis_feed_await_drain(service *s, error *err);

/* The consumer group that shows how far a journal has read. */
typedef struct {
    char text[32];
} group_name;

group_name redis_feed_group(journal *j);
