/* Periodic snapshots: a save whenever the period has passed and the weights have changed. */
#pragma once

#include "daemon/rollout/control.h"
#include "daemon/rollout/rollout_settings.h"
#include "daemon/rollout/snapshot_folder.h"

typedef struct snapshots snapshots;

/* How a fleet takes part in its learner's snapshots. All zeros for a daemon that stands alone. */
typedef struct {
    bool (*may_save)(void *context); /* asked before each snapshot */
    /* Adds files to a snapshot that is still under its scratch name. A failure drops the snapshot.
     */
    bool (*complete)(void *context, const char *snapshot, error *err);
    void (*note_published)(void *context); /* that snapshot is now the newest */
    void *context;
} snapshot_hooks;

/* Borrows what it is given. Touches no file yet. */
snapshots *snapshots_create(control *c, const rollout_settings *settings, snapshot_hooks hooks,
                            error *err);
bool snapshots_start(snapshots *all, error *err);

/* Waits for a snapshot that is being written. This and snapshots_destroy take NULL. */
void snapshots_stop(snapshots *all);
void snapshots_destroy(snapshots *all);

/* On the control thread. Brings the folder's copy of the list of forgotten ids up to date. */
bool snapshots_copy_forgotten(snapshots *all, error *err);

typedef struct {
    snapshot newest;
    path_buffer path;
    uint64_t taken, failures; /* since the start */
} snapshots_status;

/* From any thread. */
snapshots_status snapshots_report(snapshots *all);
problem *snapshots_problem(snapshots *all);
