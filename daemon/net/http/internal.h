/* What the server and its calls share. Only the loop's thread touches libevent's request. */
#pragma once

#include "base/threads/work_queue.h"
#include "daemon/net/http/server.h"
#include "daemon/net/tls.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>

enum { HTTP_TIMEOUT_SECONDS = 30, HTTP_LARGEST_HEADERS = 16384 };

struct http_call {
    work_item item;
    const http_options *options;
    const http_route *route;
    struct evhttp_request *request;
    const char *parts[MOST_PATH_PARTS];
    span body;
    unsigned worker;
    double start;
    arena memory;
    http_response response;
    timer sending; /* brings the response to the loop's thread */
    struct http_server *server;
};

/* Ends the call with this status, and a document that says why. */
void http_refuse(http_call *call, int status, const error *failure);

/* False, with the call ended, unless it may go to that route. */
bool http_guard(http_call *call, const http_route *route);

/* Whether the sender would pass http_guard's checks of TLS and tokens. It is for a request of which
 * only the head has come. */
bool http_guard_knows_sender(const access_rules *access, const http_route *route,
                             struct bufferevent *peer, span authorization);

/* A socket that listens at the address, whose port is filled in; or -1. */
int http_listen(network_address *address, error *err);

/* The route of a path, or NULL. */
const http_route *http_match_route(const http_route *const *lists, const char *path);

/* As http_match_route, but it sets an error, and fills in the call's parts. */
const http_route *http_find_route(const http_route *const *lists, const char *path, http_call *call,
                                  error *err);

/* Takes over the socket. Without a context there is no TLS. */
bool http_accept_on(struct evhttp *core, int listener, tls_context *tls, error *err);
