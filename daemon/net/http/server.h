/* The HTTP port. One event loop reads and writes; workers parse and score, so that no request can
 * hold up a probe. Wraps libevent's server. */
#pragma once

#include "daemon/net/event_loop.h"
#include "daemon/net/http/call.h"

#include <stdatomic.h>

typedef struct http_server http_server;

/* Told, from any thread, of each call to a ROUTE_POST as it ends. `failure` is NULL for a reply. */
typedef void http_observer(void *context, size_t counted_as, const error *failure, double seconds);

/* All that it points to is borrowed. */
typedef struct {
    const char *address;             /* "HOST:PORT", where port 0 picks a free one */
    const http_route *const *routes; /* lists of routes, ending with NULL */
    unsigned workers;
    const access_rules *access;
    const atomic_bool *ready;
    double longest_wait; /* seconds, before a request for scores is shed */
    http_observer *observe;
    void *context; /* of the handlers and the observer */
} http_options;

/* Binds the port, and gives its address. Call this and http_stop while the loop is not running. */
http_server *http_start(event_loop *loop, const http_options *options, address_text *bound,
                        error *err);

/* Once `ready` is false: waits until every call has been answered. */
void http_drain(http_server *server);
void http_stop(http_server *server);
