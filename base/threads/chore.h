/* Work that the daemon repeats by itself. It has a thread of its own, where a slow disk holds up
 * nothing else, and borrows the control thread for what must not run beside an operator's command.
 */
#pragma once

#include "daemon/api/service.h"
#include "daemon/net/redis/client.h"

/* Returns the seconds until the next turn. */
typedef double chore_turn(void *context);

/* All zeros is one that was never started. */
typedef struct {
    bool is_urgent; /* set it before the start, and its turns do not give way to requests */
    service *service;
    chore_turn *turn;
    void *context;
    thread thread;
    monitor lock;
    atomic_bool stopping;
    double last_back_off; /* 0 unless the last turn asked for one */
    bool backs_off;
} chore;

/* The first turn comes at once. */
bool chore_start(chore *c, service *s, const char *name, chore_turn *turn, void *context,
                 error *err);

/* Waits for the turn in progress. The control queue must still be running. */
void chore_stop(chore *c);

/* For its turns; may be made before it starts. A stop ends whatever the client waits for. */
redis_client *chore_redis_client(chore *c, service *s, error *err);

static inline bool chore_is_stopping(const chore *c) {
    return atomic_load(&c->stopping);
}

/* Within a turn that has failed: a pause, which grows while the turns go on failing. */
double chore_back_off(chore *c);

/* Within a turn: runs `work` on the control thread, behind the commands that wait there, and
 * returns once it is done. False if it was not run, since the daemon is stopping or the queue is
 * full. */
bool chore_use_control(chore *c, void (*work)(void *context), void *context);
