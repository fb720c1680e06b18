/* Threads, and the lock with a condition that they wait on. */
#pragma once

#include "base/error.h"

#include <pthread.h>

/* All zeros is a thread that was never started. */
typedef struct {
    pthread_t handle;
    bool running;
} thread;

/* SIGINT and SIGTERM go to other threads. Its name, of at most 15 characters, shows in top and
 * debuggers. */
bool thread_start(thread *t, const char *name, void *(*run)(void *), void *context, error *err);

/* Does nothing unless the thread was started. */
void thread_join(thread *t);

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} monitor;

void monitor_init(monitor *m);
void monitor_destroy(monitor *m);
void monitor_enter(monitor *m);
void monitor_leave(monitor *m);

/* Wakes every waiter. */
void monitor_notify(monitor *m);

/* Both may return early, so wait in a loop. The deadline is a time of clock_seconds(). */
void monitor_wait(monitor *m);
void monitor_wait_until(monitor *m, double deadline);

/* A lock whose waiting writer keeps new readers out, so that readers cannot starve it. */
void rwlock_init_for_writers(pthread_rwlock_t *lock);
