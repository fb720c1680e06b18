#include "daemon/rollout/control.h"

#include "base/stop_signal.h"

#include <semaphore.h>

enum { MOST_WAITING_COMMANDS = 64 };

static void run_jobs(void *context, work_item *items) {
    (void)context;
    priority_lower(PRIORITY_LOW);
    while (items) {
        control_job *job = (control_job *)items;
        items = items->next;
        job->run(job);
    }
}

bool control_start(control *c, error *err) {
    c->bulk = priority_runner_start("clickd-bulk", PRIORITY_LOWEST, err);
    if (c->bulk)
        c->commands =
            work_queue_start("clickd-control", MOST_WAITING_COMMANDS, run_jobs, NULL, err);
    if (c->commands)
        c->pausing = work_queue_start("clickd-pause", MOST_WAITING_COMMANDS, run_jobs, NULL, err);
    return c->pausing != NULL;
}

void control_stop(control *c) {
    work_queue_stop(c->commands);
    priority_runner_stop(c->bulk);
    work_queue_stop(c->pausing);
}

typedef struct {
    control_job job;
    priority_work *work;
    void *context;
    error *err;
    bool ok;
    sem_t done;
} errand;

static void run_errand(control_job *job) {
    errand *e = (errand *)job;
    e->ok = stop_signal_arrived() || e->work(e->context, e->err);
    sem_post(&e->done);
}

bool control_run(control *c, priority_work *work, void *context, error *err) {
    errand e = {{{.cost = 1}, run_errand}, work, context, err, .ok = true};
    error full;
    sem_init(&e.done, 0, 0);
    if (work_queue_push(c->commands, &e.job.item, &full))
        while (sem_wait(&e.done) != 0)
            continue; /* a signal's handler ran */
    sem_destroy(&e.done);
    return e.ok;
}
