/* The folder of a daemon's snapshots, which may hold anything else too. A snapshot is known by its
 * name, so there is no list that a crash could leave out of step with the folder:
 *
 *   snapshot-20260301T143005.250Z-step1200-v3-5f0c21ab
 *            when                 step     version, and a hash of all that and the journal's id
 */
#pragma once

#include "base/memory.h"
#include "daemon/serving/state_folder.h"

#define SNAPSHOT_PREFIX "snapshot-"

typedef struct {
    path_buffer path;
    uint64_t journal; /* the id of the daemon's journal */
} snapshot_folder;

typedef struct {
    char name[112]; /* empty for no snapshot */
    uint64_t time, step, rows;
    uint64_t serial; /* of the version */
} snapshot;

typedef ARRAY(snapshot) snapshot_list;

/* Without a path, the folder is in the state folder. */
bool snapshot_folder_init(snapshot_folder *f, const state_folder *state, const char *path,
                          error *err);

path_buffer snapshot_folder_path(const snapshot_folder *f, const snapshot *s);

/* The hidden path that a snapshot is saved to, since its step is known only afterwards. */
path_buffer snapshot_folder_scratch(const snapshot_folder *f);

/* Removes what a crash or a failure left at the scratch path. */
bool snapshot_folder_clear_scratch(const snapshot_folder *f, error *err);

/* Fills in the name of the snapshot at the scratch path, and moves it there. */
bool snapshot_folder_publish(const snapshot_folder *f, snapshot *s, error *err);

/* Fills an empty list, the newest first. Free its items even if this fails. */
bool snapshot_folder_list(const snapshot_folder *f, snapshot_list *all, error *err);

/* `newest` gets an empty name if the folder has no snapshot, or is missing. */
bool snapshot_folder_newest(const snapshot_folder *f, snapshot *newest, error *err);

/* Leaves `kept` snapshots: `newest`, which must be there, and those just before it. */
bool snapshot_folder_prune(const snapshot_folder *f, const snapshot *newest, size_t kept,
                           error *err);
