/* A chore: work that is repeated in turns, on a thread of its own, where a slow disk or server
 * holds up nothing else. */
#pragma once

#include "base/threads/thread.h"

#include <stdatomic.h>

/* Returns the seconds until the next turn. */
typedef double chore_turn(void *context);

/* All zeros is one that was never started. */
typedef struct {
    bool is_urgent; /* set it before the start, and its turns do not give way to requests */
    chore_turn *turn;
    void *context;
    thread thread;
    monitor lock;
    atomic_bool stopping;
    double last_back_off; /* 0 unless the last turn asked for one */
    bool backs_off;
} chore;

/* The first turn comes at once. */
bool chore_start(chore *c, const char *name, chore_turn *turn, void *context, error *err);

/* Waits for the turn in progress. */
void chore_stop(chore *c);

static inline bool chore_is_stopping(const chore *c) {
    return atomic_load(&c->stopping);
}

/* Within a turn that has failed: a pause, which grows while the turns go on failing. */
double chore_back_off(chore *c);
