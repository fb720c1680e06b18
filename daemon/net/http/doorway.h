/* Keeps out the body of a request that will be refused. libevent 2.1 shows us a request only once
 * it is whole, so a connection's bytes wait here until they make a head, which is then judged:
 *
 *   admitted   libevent gets the head, and all that follows until it has the whole request.
 *   refused    libevent gets the head without its length, and so a request without a body, which
 *              the server refuses in the usual way. Then the connection closes.
 *
 * Nothing is let in on this judgement alone: the guard sees each request as libevent has parsed it.
 */
#pragma once

#include "daemon/net/http/call.h"

struct bufferevent;
struct evbuffer;
struct evhttp_request;

typedef struct {
    const access_rules *access;
    const http_route *const *routes;
} doorway_rules;

/* One for each connection. It starts as zeros. */
typedef struct {
    enum { DOORWAY_WAITING, DOORWAY_OPEN, DOORWAY_SHUT } state;
    struct evbuffer *held;
} doorway;

/* After bytes were added to the connection's input, and before libevent reads them. Changes that
 * input, so the caller must not call again for those changes. */
void doorway_take_input(doorway *d, const doorway_rules *rules, struct bufferevent *peer);

/* libevent has a whole request, so what is left in the input begins the next. This changes the
 * input too. */
void doorway_next_request(doorway *d, const doorway_rules *rules, struct evhttp_request *whole);

/* Frees what the doorway holds, and leaves it as zeros. */
void doorway_clear(doorway *d);
