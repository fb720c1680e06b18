/* Closing a socket with bytes unread resets the connection, and a client that is still sending then
 * never sees the reply. So such a socket is kept, and what comes is dropped, until the client hangs
 * up or its time is over. On the thread of the HTTP server's loop. */
#pragma once

struct event_base;

/* Keeps a copy of the descriptor, if there is room for one. The caller closes its own. */
void linger_on(struct event_base *base, int socket);

/* Closes the sockets that still linger. Call it before the loop is destroyed. */
void linger_end_all(void);
