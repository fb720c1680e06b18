#include "base/threads/thread.h"

#include <errno.h>
#include <signal.h>
#include <time.h>

bool thread_start(thread *t, const char *name, void *(*run)(void *), void *context, error *err) {
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int code = pthread_create(&t->handle, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code != 0) {
        errno = code;
        return fail_errno(err, "cannot start the thread %s", name);
    }
    pthread_setname_np(t->handle, name);
    t->running = true;
    return true;
}

void thread_join(thread *t) {
    if (t->running)
        pthread_join(t->handle, NULL);
    t->running = false;
}

void monitor_init(monitor *m) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&m->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&m->mutex, NULL);
}

void monitor_destroy(monitor *m) {
    pthread_cond_destroy(&m->changed);
    pthread_mutex_destroy(&m->mutex);
}

void monitor_enter(monitor *m) {
    pthread_mutex_lock(&m->mutex);
}

void monitor_leave(monitor *m) {
    pthread_mutex_unlock(&m->mutex);
}

void monitor_notify(monitor *m) {
    pthread_cond_broadcast(&m->changed);
}

void monitor_wait(monitor *m) {
    pthread_cond_wait(&m->changed, &m->mutex);
}

void monitor_wait_until(monitor *m, double deadline) {
    struct timespec until = {.tv_sec = (time_t)deadline};
    until.tv_nsec = (long)((deadline - (double)until.tv_sec) * 1e9);
    pthread_cond_timedwait(&m->changed, &m->mutex, &until);
}

void rwlock_init_for_writers(pthread_rwlock_t *lock) {
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
}
