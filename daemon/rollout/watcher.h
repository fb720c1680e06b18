/* Loads the checkpoints that arrive in a watched folder. */
#pragma once

#include "daemon/rollout/control.h"
#include "daemon/rollout/rollout_settings.h"

typedef struct watcher watcher;

/* Borrows what it is given. A folder that was not watched before gets its first look here, so all
 * that arrives once the daemon is ready counts as new. */
watcher *watcher_create(control *c, const rollout_settings *settings, error *err);
bool watcher_start(watcher *w, error *err);

/* Waits for a load in progress. This and watcher_destroy take NULL. */
void watcher_stop(watcher *w);
void watcher_destroy(watcher *w);

typedef struct {
    uint64_t loads, refusals; /* since the start */
    bool has_refused;         /* a checkpoint that is still there, and that no newer one replaced */
    error refused;
} watcher_status;

/* From any thread. */
watcher_status watcher_report(watcher *w);
problem *watcher_problem(watcher *w);
