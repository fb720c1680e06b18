/* Making a checkpoint appear whole: it is written into a draft folder beside its path, which then
 * takes the place of what was there. */
#pragma once

#include "base/files.h"

/* Only the checkpoint of an unfinished run may hold these. */
#define RUN_SCORES_FILE "first-epoch.f32"
#define RUN_BEST_FOLDER "best"

/* The time at which the data that a checkpoint has learned ends, if that is known. */
#define SINCE_FILE "since"

/* In a fleet's snapshot: the place in the Redis stream that the model has learned up to. */
#define STREAM_PLACE_FILE "stream.json"

typedef struct {
    const char *path;
    path_buffer target, folder;
} checkpoint_draft;

/* Fails unless `path` can be written and is free, an empty folder or a checkpoint. Creates the
 * folders above it. A draft checks this too; ask first to fail before long work. */
bool checkpoint_check_target(const char *path, error *err);

/* Creates the empty folder. Borrows the path. */
bool checkpoint_draft_begin(checkpoint_draft *d, const char *path, error *err);

/* Publishes the folder if `ok`, and else removes it. True if it was published. */
bool checkpoint_draft_end(checkpoint_draft *d, bool ok, error *err);

/* Removes a checkpoint. A crash leaves it whole, or as a draft. */
bool checkpoint_remove(const char *path, error *err);

/* Removes the drafts that crashes left beside `path`, and puts back a checkpoint that one had moved
 * aside. Nobody may be saving to that path meanwhile. */
bool checkpoint_clear_drafts(const char *path, error *err);
