/* What waits on the service's `control` and `pausing` queues: an operator's command, or work that
 * the daemon sets itself. */
#pragma once

#include "base/threads/priority.h"
#include "daemon/api/service.h"

/* The first member of a caller's own struct, which `run` may release. */
typedef struct control_job {
    work_item item;
    void (*run)(service *s, struct control_job *job);
} control_job;

/* The handler of both queues. Its context is the service. */
static inline void control_run_jobs(void *context, work_item *items) {
    priority_lower(PRIORITY_LOW);
    while (items) {
        control_job *job = (control_job *)items;
        items = items->next;
        job->run(context, job);
    }
}
