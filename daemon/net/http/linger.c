#include "daemon/net/http/linger.h"

#include "base/clock.h"
#include "daemon/net/http/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/queue.h>
#include <unistd.h>

typedef struct lingerer {
    LIST_ENTRY(lingerer) link;
    int socket;
    struct event *readable;
    double deadline;
} lingerer;

static LIST_HEAD(, lingerer) all;

static void release(lingerer *l) {
    if (l->readable)
        event_free(l->readable);
    if (l->socket >= 0)
        close(l->socket);
    free(l);
}

static void on_readable(evutil_socket_t socket, short events, void *context) {
    lingerer *l = context;
    char dropped[64 << 10];
    ssize_t size = events & EV_READ ? read(socket, dropped, sizeof dropped) : 0;
    bool is_open = size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
    if (is_open && clock_seconds() < l->deadline)
        return;
    LIST_REMOVE(l, link);
    release(l);
}

void linger_on(struct event_base *base, int socket) {
    lingerer *l = calloc(1, sizeof *l);
    if (!l)
        return;
    l->deadline = clock_seconds() + HTTP_TIMEOUT_SECONDS;
    l->socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (l->socket >= 0)
        l->readable = event_new(base, l->socket, EV_READ | EV_PERSIST, on_readable, l);
    if (l->readable && event_add(l->readable, &(struct timeval){HTTP_TIMEOUT_SECONDS, 0}) == 0)
        LIST_INSERT_HEAD(&all, l, link);
    else
        release(l);
}

void linger_end_all(void) {
    for (lingerer *l = LIST_FIRST(&all), *next; l; l = next) {
        next = LIST_NEXT(l, link);
        release(l);
    }
    LIST_INIT(&all);
}
