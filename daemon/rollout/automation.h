/* The saves and loads that a daemon makes by itself, as far as its `rollout` settings ask for them:
 * snapshots, and those from a watched folder. */
#pragma once

#include "daemon/net/prometheus.h"
#include "daemon/rollout/control.h"
#include "daemon/rollout/snapshots.h"
#include "daemon/rollout/watcher.h"

typedef struct automation automation;

/* Before the daemon is ready, once it has a version. Borrows what it is given. */
automation *automation_create(control *c, const rollout_settings *settings, snapshot_hooks hooks,
                              error *err);
bool automation_start(automation *a, error *err);

/* Waits for a save or a load in progress. Call it before the control thread stops. This and
 * automation_destroy take NULL. */
void automation_stop(automation *a);
void automation_destroy(automation *a);

/* On the control thread, after a forget: tells the folder of snapshots, if there is one. */
bool automation_copy_forgotten(automation *a, error *err);

enum { AUTOMATION_PROBLEMS = 3 };

typedef struct {
    snapshots_status saved;
    watcher_status watched;
} automation_status;

/* For any thread; it waits for no disk. Fills at most AUTOMATION_PROBLEMS errors, and returns their
 * number. */
size_t automation_report(automation *a, automation_status *status, error *problems);

/* Members for the status, or NULL when out of memory. */
json_t *automation_to_json(const automation_status *status);
void automation_write_metrics(const automation_status *status, exposition *out);
