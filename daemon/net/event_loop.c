#include "daemon/net/event_loop.h"

#include "base/threads/priority.h"

#include <event2/thread.h>

bool event_loop_create(event_loop *loop, error *err) {
    loop->base = evthread_use_pthreads() == 0 ? event_base_new() : NULL;
    return loop->base || fail(err, ERROR_FAILED, "cannot create the event loop");
}

static void *run_loop(void *context) {
    priority_lower(PRIORITY_LOW);
    event_base_loop(context, EVLOOP_NO_EXIT_ON_EMPTY);
    return NULL;
}

bool event_loop_start(event_loop *loop, const char *name, error *err) {
    return thread_start(&loop->thread, name, run_loop, loop->base, err);
}

/* Unlike loopbreak, loopexit also works on a loop whose thread has not yet entered it. */
void event_loop_stop(event_loop *loop) {
    if (loop->thread.running)
        event_base_loopexit(loop->base, NULL);
    thread_join(&loop->thread);
}

void event_loop_destroy(event_loop *loop) {
    if (loop->base)
        event_base_free(loop->base);
}

static void fire(evutil_socket_t unused, short what, void *context) {
    (void)unused, (void)what;
    const timer *t = context;
    t->run(t->context);
}

bool timer_init(timer *t, event_loop *loop, void (*run)(void *context), void *context, error *err) {
    *t = (timer){evtimer_new(loop->base, fire, t), run, context};
    return t->event || fail(err, ERROR_FAILED, "out of memory");
}

void timer_set(timer *t, double seconds) {
    long microseconds = (long)(seconds * 1e6);
    evtimer_add(t->event, (&(struct timeval){microseconds / 1000000, microseconds % 1000000}));
}

void timer_fire(timer *t) {
    event_active(t->event, EV_TIMEOUT, 1);
}

void timer_destroy(timer *t) {
    if (t->event)
        event_free(t->event);
}
