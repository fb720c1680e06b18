/* What the server and its calls share. Only the loop's thread touches libevent's request. */
#pragma once

#include "daemon/access/tls.h"
#include "daemon/event_loop.h"
#include "daemon/http/call.h"

#include <event2/buffer.h>
#include <event2/http.h>

struct http_call {
    work_item item;
    service *service;
    const http_route *route;
    struct evhttp_request *request;
    const char *parts[MOST_PATH_PARTS];
    span body;
    unsigned lane;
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

/* A socket that listens at the address, whose port is filled in; or -1. */
int http_listen(network_address *address, error *err);

/* Fills in the call's parts. */
const http_route *http_find_route(const http_route *const *lists, const char *path, http_call *call,
                                  error *err);

/* Takes over the socket. Without a context there is no TLS. */
bool http_accept_on(struct evhttp *core, int listener, tls_context *tls, error *err);
