/* Watches requests that are still arriving, since libevent shows us one only once it is whole.
 * Where the port asks who is calling, each passes a doorway. Their memory is bounded too: past the
 * bound, the connections that began theirs first are hung up on, which spares the clients that send
 * at once.
 *
 * There is one account for the process, kept on the thread of the HTTP server's loop. */
#pragma once

#include "daemon/net/http/doorway.h"

#include <event2/bufferevent.h>
#include <event2/http.h>

/* Before the first connection. What the rules point to is borrowed. */
void arrivals_begin(doorway_rules given);

/* For a connection that has just been accepted. If memory is out, it goes uncounted. */
void arrivals_watch(struct bufferevent *peer);

/* Its bytes are the caller's to bound from now on. */
void arrivals_note_whole(struct evhttp_request *request);

/* Once every connection is closed. */
void arrivals_forget(void);
