#include "base/threads/chore.h"

#include "base/clock.h"
#include "base/threads/priority.h"

#include <math.h>

#define FIRST_BACK_OFF_SECONDS 0.1
#define LAST_BACK_OFF_SECONDS 2.0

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

bool chore_start(chore *c, const char *name, chore_turn *turn, void *context, error *err) {
    *c = (chore){.turn = turn, .context = context, .is_urgent = c->is_urgent};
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

double chore_back_off(chore *c) {
    c->backs_off = true;
    c->last_back_off =
        fmin(fmax(2 * c->last_back_off, FIRST_BACK_OFF_SECONDS), LAST_BACK_OFF_SECONDS);
    return c->last_back_off;
}
