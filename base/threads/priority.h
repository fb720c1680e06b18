/* Lower priorities, for work that must not delay a request on the same core.
 *
 * They are niceness, not the idle class: on a saturated core the work slows down, but goes on. So
 * does a thread that holds a lock. A thread cannot raise its priority again, and passes it on to
 * those that it starts. Where the system refuses a change, the work runs as it would have. */
#pragma once

#include "base/error.h"

/* Beside one busy thread of the usual priority, these get a tenth of a core and a seventieth. */
typedef enum { PRIORITY_LOW, PRIORITY_LOWEST } priority;

/* Of the calling thread, relative to the process's first. It never raises one. */
void priority_lower(priority level);

/* Lets a request that waits for this core have it. Call it often in long computations: it costs
 * next to nothing, and does nothing on a thread that has not called priority_lower. */
void priority_give_way(void);

/* A thread of a lower priority that works for others. Keep one for work that recurs: each new
 * thread may take another of malloc's arenas, and all of those keep some of what was freed. */
typedef struct priority_runner priority_runner;

priority_runner *priority_runner_start(const char *name, priority level, error *err);
void priority_runner_stop(priority_runner *runner);

/* Waits for the result. One caller at a time. */
typedef bool priority_work(void *context, error *err);
bool priority_runner_run(priority_runner *runner, priority_work *work, void *context, error *err);
