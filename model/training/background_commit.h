/* A commit that a thread of its own writes, once. The daemon's committer also retries. */
#pragma once

#include "base/threads/thread.h"
#include "model/store/model.h"

/* All zeros is none. */
typedef struct {
    thread writer;
    model *model;
    model_commit commit;
    bool failed;
    error cause;
} background_commit;

/* Takes over the commit, even if it fails. Wait for the one before first. */
bool background_commit_start(background_commit *b, model *m, model_commit commit, error *err);

/* Once a commit has failed, this always does: its rows are still frozen. */
bool background_commit_wait(background_commit *b, error *err);
