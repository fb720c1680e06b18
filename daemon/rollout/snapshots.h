/* Periodic snapshots: a save whenever the period has passed and the weights have changed. */
#pragma once

#include "daemon/api/service.h"
#include "daemon/rollout/rollout_settings.h"
#include "daemon/rollout/snapshot_folder.h"

typedef struct snapshots snapshots;

/* Borrows both. Touches no file yet. */
snapshots *snapshots_create(service *s, const rollout_settings *settings, error *err);
bool snapshots_start(snapshots *all, error *err);

/* Waits for a snapshot that is being written. Both take NULL. */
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
