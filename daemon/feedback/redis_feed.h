/* Brings feedback from a Redis stream and list into the journal, on the event loop. */
#pragma once

#include "daemon/event_loop.h"
#include "daemon/redis/url.h"
#include "daemon/service.h"

typedef struct redis_feed redis_feed;

/* From any thread, once the service has a version. Redis need not be up. Borrows everything. */
redis_feed *redis_feed_start(event_loop *loop, service *s, const redis_url *url, error *err);

/* Once both the loop and the journal's writer have stopped. */
void redis_feed_destroy(redis_feed *f);
