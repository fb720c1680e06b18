#include "daemon/net/http/arrivals.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "daemon/net/http/linger.h"

#include <event2/buffer.h>
#include <sys/socket.h>

enum { MOST_BYTES = 16 * HTTP_LARGEST_BODY };

#define SECONDS_BETWEEN_WARNINGS 60.0

typedef struct {
    size_t bytes;
    double since;
    bool is_hung_up;
    doorway doorway;
} arrival;

static ARRAY(arrival) by_socket;
static size_t total_bytes;
static double next_warning;
static doorway_rules rules;
static bool has_doorways;
static bool is_in_doorway; /* what is added to an input meanwhile has been counted before */

void arrivals_begin(doorway_rules given) {
    rules = given;
    has_doorways = rules.access->tls && rules.access->tls->authorities;
    for (size_t kind = 0; kind < MOST_TOKENS; kind++)
        has_doorways |= rules.access->tokens.items[kind] != NULL;
}

/* NULL if memory is out. */
static arrival *arrival_on(int socket) {
    error ignored;
    if (socket < 0 || !array_reserve(&by_socket, (size_t)socket + 1, &ignored))
        return NULL;
    while (by_socket.count <= (size_t)socket)
        by_socket.items[by_socket.count++] = (arrival){0};
    return &by_socket.items[socket];
}

static void set_bytes(arrival *a, size_t bytes) {
    a->since = a->bytes > 0 ? a->since : clock_seconds();
    total_bytes = total_bytes - a->bytes + bytes;
    a->bytes = bytes;
}

static void on_close(struct evhttp_connection *connection, void *context) {
    (void)context;
    struct bufferevent *peer = evhttp_connection_get_bufferevent(connection);
    arrival *a = arrival_on(bufferevent_getfd(peer));
    if (!a)
        return;
    if (a->doorway.state == DOORWAY_SHUT)
        linger_on(bufferevent_get_base(peer), bufferevent_getfd(peer));
    doorway_clear(&a->doorway);
    set_bytes(a, 0);
    a->is_hung_up = false;
}

/* After the shutdown, libevent reads the connection's end, and frees what it held. */
static void hang_up_on_the_oldest(void) {
    arrival *oldest = by_socket.items;
    for (arrival *a = by_socket.items; a < by_socket.items + by_socket.count; a++)
        if (a->bytes > 0 && (oldest->bytes == 0 || a->since < oldest->since))
            oldest = a;
    shutdown((int)(oldest - by_socket.items), SHUT_RDWR);
    set_bytes(oldest, 0);
    oldest->is_hung_up = true;
    if (clock_seconds() < next_warning)
        return;
    next_warning = clock_seconds() + SECONDS_BETWEEN_WARNINGS;
    log_warning("HTTP requests that are still arriving hold %d MiB; hanging up on the oldest",
                MOST_BYTES >> 20);
}

/* libevent 2.1 has no call for a new connection, but makes it the argument of its stream. */
static void await_close(struct bufferevent *peer) {
    void *connection = NULL;
    bufferevent_getcb(peer, NULL, NULL, NULL, &connection);
    evhttp_connection_set_closecb(connection, on_close, NULL);
}

/* Chunks leave the input but are kept, up to a body's limit; what passes that is discarded. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *peer) {
    arrival *a = change->n_added > 0 && !is_in_doorway ? arrival_on(bufferevent_getfd(peer)) : NULL;
    if (!a || a->is_hung_up)
        return;
    await_close(peer);
    set_bytes(a,
              size_min(a->bytes + change->n_added, HTTP_LARGEST_BODY + evbuffer_get_length(input)));
    while (total_bytes > MOST_BYTES)
        hang_up_on_the_oldest();
    if (!has_doorways)
        return;
    is_in_doorway = true;
    doorway_take_input(&a->doorway, &rules, peer);
    is_in_doorway = false;
}

void arrivals_watch(struct bufferevent *peer) {
    evbuffer_add_cb(bufferevent_get_input(peer), on_input, peer);
}

void arrivals_note_whole(struct evhttp_request *request) {
    struct bufferevent *peer =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
    arrival *a = arrival_on(bufferevent_getfd(peer));
    if (a && a->bytes > 0) {
        set_bytes(a, 0);
        set_bytes(a, evbuffer_get_length(bufferevent_get_input(peer)));
    }
    if (!a || !has_doorways)
        return;
    is_in_doorway = true;
    doorway_next_request(&a->doorway, &rules, request);
    is_in_doorway = false;
}

void arrivals_forget(void) {
    linger_end_all();
    free(by_socket.items);
    memset(&by_socket, 0, sizeof by_socket);
}
