/* The HTTP port. One event loop reads and writes; workers parse and score, so that no request can
 * hold up a probe. Wraps libevent's server. */
#pragma once

#include "daemon/net/event_loop.h"
#include "daemon/net/http/call.h"

typedef struct http_server http_server;

/* Binds "HOST:PORT", and sets the service's http_address. The lists of routes are borrowed, and end
 * with NULL. Call this and http_stop while the loop is not running. */
http_server *http_start(event_loop *loop, service *s, const char *address,
                        const http_route *const *routes, unsigned workers, error *err);

/* Once the service is no longer ready: waits until every call has been answered. */
void http_drain(http_server *server);
void http_stop(http_server *server);
