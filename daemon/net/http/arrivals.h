/* Watches requests that are still arriving, since libevent shows us a request only once it is
 * whole. On a port that asks who is calling, each request passes a doorway. The memory of all
 * arriving requests is bounded. Past the bound, the connections whose requests began first are
 * closed, which spares the clients that send at once. There is one account for the process, kept on
 * the thread of the HTTP server's loop. */
#pragma once

#include "daemon/net/http/doorway.h"

#include <event2/bufferevent.h>
#include <event2/http.h>

/* Before the first connection. What the rules point to is borrowed. */
void arrivals_begin(doorway_rules given);

/* For a connection that has just been accepted. If memory is out, it goes uncounted. */
void arrivals_watch(struct bufferevent *peer);

/* The request is whole, so its bytes no longer count here. The caller bounds them from now on. */
void arrivals_note_whole(struct evhttp_request *request);

/* Frees the account. Call it once every connection is closed. */
void arrivals_forget(void);
