/* A pool that spreads the parts of one job over its threads. One caller at a time. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct thread_pool thread_pool;

/* `threads` counts the caller, who works too. */
thread_pool *thread_pool_create(unsigned threads, error *err);
void thread_pool_destroy(thread_pool *pool);

/* Calls `run` once for each part below `parts`, in any order, and returns when all are done. */
void thread_pool_run(thread_pool *pool, size_t parts, void (*run)(const void *job, size_t part),
                     const void *job);
