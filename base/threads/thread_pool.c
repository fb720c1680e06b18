#include "base/threads/thread_pool.h"

#include "base/memory.h"
#include "base/threads/thread.h"

#include <sched.h>
#include <stdatomic.h>

/* The jobs of a training step come microseconds apart, less than it takes to wake a thread. */
enum { YIELDS_BEFORE_SLEEP = 200 };

struct thread_pool {
    void (*run)(const void *job, size_t part);
    const void *job;
    atomic_size_t unclaimed, unfinished; /* parts of the present job */
    atomic_uint sleepers;
    atomic_bool stopping;
    monitor wake;
    unsigned helper_count;
    thread helpers[];
};

/* The job is read only after a part is claimed, and cannot change until that part is finished. */
static void work(thread_pool *pool) {
    size_t left = atomic_load(&pool->unclaimed);
    while (left > 0) {
        if (!atomic_compare_exchange_weak(&pool->unclaimed, &left, left - 1))
            continue;
        pool->run(pool->job, left - 1);
        atomic_fetch_sub(&pool->unfinished, 1);
        left = atomic_load(&pool->unclaimed);
    }
}

static bool is_idle(thread_pool *pool) {
    return atomic_load(&pool->unclaimed) == 0 && !atomic_load(&pool->stopping);
}

static void await_job(thread_pool *pool) {
    for (int i = 0; i < YIELDS_BEFORE_SLEEP; i++) {
        if (!is_idle(pool))
            return;
        sched_yield();
    }
    monitor_enter(&pool->wake);
    atomic_fetch_add(&pool->sleepers, 1);
    while (is_idle(pool))
        monitor_wait(&pool->wake);
    atomic_fetch_sub(&pool->sleepers, 1);
    monitor_leave(&pool->wake);
}

static void *help(void *context) {
    thread_pool *pool = context;
    while (!atomic_load(&pool->stopping)) {
        work(pool);
        await_job(pool);
    }
    return NULL;
}

static void wake_helpers(thread_pool *pool) {
    monitor_enter(&pool->wake);
    monitor_notify(&pool->wake);
    monitor_leave(&pool->wake);
}

thread_pool *thread_pool_create(unsigned threads, error *err) {
    thread_pool *pool = memory_zeroed(1, sizeof *pool + threads * sizeof(thread), err);
    if (!pool)
        return NULL;
    monitor_init(&pool->wake);
    for (; pool->helper_count + 1 < threads; pool->helper_count++) {
        if (!thread_start(&pool->helpers[pool->helper_count], "clickd-pool", help, pool, err)) {
            thread_pool_destroy(pool);
            return NULL;
        }
    }
    return pool;
}

void thread_pool_destroy(thread_pool *pool) {
    if (!pool)
        return;
    atomic_store(&pool->stopping, true);
    wake_helpers(pool);
    for (unsigned i = 0; i < pool->helper_count; i++)
        thread_join(&pool->helpers[i]);
    monitor_destroy(&pool->wake);
    free(pool);
}

void thread_pool_run(thread_pool *pool, size_t parts, void (*run)(const void *job, size_t part),
                     const void *job) {
    assert(atomic_load(&pool->unfinished) == 0);
    pool->run = run;
    pool->job = job;
    atomic_store(&pool->unfinished, parts);
    atomic_store(&pool->unclaimed, parts);
    if (atomic_load(&pool->sleepers) > 0)
        wake_helpers(pool);
    work(pool);
    while (atomic_load(&pool->unfinished) > 0)
        sched_yield();
}
