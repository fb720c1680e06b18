/* The threads that carry out operators' commands, and the saves and loads that the daemon sets
 * itself. The control thread does one such job at a time, and it alone swaps versions. */
#pragma once

#include "base/threads/priority.h"
#include "daemon/rollout/rollout_log.h"
#include "daemon/serving/served_model.h"

typedef struct {
    served_model *served;
    double gate_tolerance;
    const char *snapshot_folder; /* as configured, or NULL */
    work_queue *commands;  /* the control thread's: saves, loads, rollbacks, skips and forgets */
    work_queue *pausing;   /* pause and resume, which must not wait behind those */
    priority_runner *bulk; /* reads and writes whole tables for the control thread */
    rollout_log log;
} control;

/* What waits on either queue: the first member of a caller's own struct, which `run` may release.
 */
typedef struct control_job {
    work_item item;
    void (*run)(struct control_job *job);
} control_job;

/* Starts the threads. Call control_stop even after a failure; it finishes the jobs that wait. */
bool control_start(control *c, error *err);
void control_stop(control *c);

/* For a chore: runs `work` on the control thread, behind the commands that wait there, and returns
 * its result. While the daemon stops or the queue is full, the work is left out, which is no
 * failure: the chore's next turn finds it still undone. */
bool control_run(control *c, priority_work *work, void *context, error *err);
