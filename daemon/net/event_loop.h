/* A libevent loop on a thread of its own, and its timers. */
#pragma once

#include "base/threads/thread.h"

#include <event2/event.h>

/* All zeros is a loop that was never created. */
typedef struct {
    struct event_base *base;
    thread thread;
} event_loop;

bool event_loop_create(event_loop *loop, error *err);
bool event_loop_start(event_loop *loop, const char *name, error *err);

/* No callback runs after this. Free the timers and servers, and then destroy the loop. */
void event_loop_stop(event_loop *loop);
void event_loop_destroy(event_loop *loop);

/* Calls a function on the loop's thread. Any thread may set it. All zeros is one never created. */
typedef struct {
    struct event *event;
    void (*run)(void *context);
    void *context;
} timer;

bool timer_init(timer *t, event_loop *loop, void (*run)(void *context), void *context, error *err);

/* Makes the timer fire once, after this many seconds. It replaces an earlier setting. */
void timer_set(timer *t, double seconds);

/* Makes the timer fire at once. Its function may destroy the timer, and may have run before this
 * returns. */
void timer_fire(timer *t);

void timer_destroy(timer *t);
