/* Bounds the memory of requests that are still arriving. libevent shows us a request only once it
 * is whole, and so before any token is checked. Past the bound, the connections that began theirs
 * first are hung up on, which spares the clients that send at once.
 *
 * There is one account for the process, kept on the thread of the HTTP server's loop. */
#pragma once

#include <event2/bufferevent.h>
#include <event2/http.h>

/* For a connection that has just been accepted. If memory is out, it goes uncounted. */
void arrivals_watch(struct bufferevent *peer);

/* Its bytes are the caller's to bound from now on. */
void arrivals_note_whole(struct evhttp_request *request);

/* Once every connection is closed. */
void arrivals_forget(void);
