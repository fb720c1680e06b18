#include "base/threads/chore.h"

#include "base/clock.h"
#include "base/stop_signal.h"
#include "base/threads/priority.h"
#include "daemon/rollout/control.h"

#include <math.h>

#define FIRST_BACK_OFF_SECONDS 0.1
#define LAST_BACK_OFF_SECONDS 2.0
#define REDIS_SILENCE_SECONDS 10.0

static void *take_turns(void *context) {
    chore *c = context;
    if (!c->is_urgent)
        priority_lower(PRIORITY_LOW);
    for (bool stopping = false; !stopping;) {
        c->backs_off = false;
        double pause = c->turn(c->context), next = clock_seconds() + pause;
        c->last_back_off = c->backs_off ? c->last_back_off : 0;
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
    *c = (chore){.service = s, .turn = turn, .context = context, .is_urgent = c->is_urgent};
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

redis_client *chore_redis_client(chore *c, service *s, error *err) {
    return redis_client_create(s->redis, (redis_patience){REDIS_SILENCE_SECONDS, &c->stopping},
                               err);
}

double chore_back_off(chore *c) {
    c->backs_off = true;
    c->last_back_off =
        fmin(fmax(2 * c->last_back_off, FIRST_BACK_OFF_SECONDS), LAST_BACK_OFF_SECONDS);
    return c->last_back_off;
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
