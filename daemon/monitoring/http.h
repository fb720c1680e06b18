/* The HTTP port: /healthz, /readyz and /metrics. */
#pragma once

#include "daemon/event_loop.h"
#include "daemon/service.h"

typedef struct evhttp http_server;

/* Binds "HOST:PORT", and sets the service's http_address. Call both while the loop is not running.
 */
http_server *http_start(event_loop *loop, service *s, const char *address, error *err);
void http_stop(http_server *server);
