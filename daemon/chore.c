#include "daemon/chore.h"

#include "base/clock.h"
#include "base/priority.h"
#include "base/stop_signal.h"
#include "daemon/control.h"

static void *take_turns(void *context) {
    chore *c = context;
    priority_lower(PRIORITY_LOW);
    for (bool stopping = false; !stopping;) {
        double pause = c->turn(c->context), next = clock_seconds() + pause;
        monitor_enter(&c->lock);
        while (!c->stopping && clock_seconds() < next)
            monitor_wait_until(&c->lock, next);
        stopping = c->stopping;
        monitor_leave(&c->lock);
    }
    return NULL;
}

bool chore_start(chore *c, service *s, const char *name, chore_turn *turn, void *context,
                 error *err) {
    *c = (chore){.service = s, .turn = turn, .context = context};
    monitor_init(&c->lock);
    if (thread_start(&c->thread, name, take_turns, c, err))
        return true;
    monitor_destroy(&c->lock);
    return false;
}

void chore_stop(chore *c) {
    if (!c->thread.running)
        return;
    monitor_enter(&c->lock);
    c->stopping = true;
    monitor_notify(&c->lock);
    monitor_leave(&c->lock);
    thread_join(&c->thread);
    monitor_destroy(&c->lock);
}

typedef struct {
    control_job job;
    chore *chore;
    void (*work)(void *context);
    void *context;
    bool has_run, is_over; /* guarded by the chore's lock */
} errand;

static void run_errand(service *s, control_job *job) {
    (void)s;
    errand *e = (errand *)job;
    monitor *lock = &e->chore->lock;
    bool is_wanted = !stop_signal_arrived();
    if (is_wanted)
        e->work(e->context);
    monitor_enter(lock);
    e->has_run = is_wanted;
    e->is_over = true;
    monitor_notify(lock);
    monitor_leave(lock);
}

bool chore_use_control(chore *c, void (*work)(void *context), void *context) {
    errand e = {{{.cost = 1}, run_errand}, c, work, context, false, false};
    error full;
    if (!work_queue_push(c->service->control, &e.job.item, &full))
        return false;
    monitor_enter(&c->lock);
    while (!e.is_over)
        monitor_wait(&c->lock);
    monitor_leave(&c->lock);
    return e.has_run;
}
