/* Brings feedback from a Redis stream and list into the journal, on a thread of its own. */
#pragma once

#include "daemon/fleet/lease.h"

typedef struct redis_feed redis_feed;

/* Call it once a version serves. `held` is NULL outside a fleet. Redis need not be up. */
redis_feed *redis_feed_start(served_model *s, lease *held, error *err);

/* Stops and frees the feed. Call it before the journal's writer stops. */
void redis_feed_stop(redis_feed *f);

/* Waits until the journal has all that Redis holds now, if the daemon has one. Fails if Redis
 * cannot be reached, or after some seconds. Any thread may call it. */
bool redis_feed_await_drain(served_model *s, error *err);
