/* --out, as a run's checkpoints replace one another in it. Each appears whole, with all that going
 * on needs: the state, the first epoch's scores while that lasts, and the best epoch so far.
 *
 * Only a finished run replaces a finished model. While --out holds one, the run saves beside it. */
#pragma once

#include "base/files.h"
#include "cache/row_store.h"
#include "cli/runs/first_pass.h"
#include "cli/runs/run_state.h"

/* `path` points into the struct, so it may not move. */
typedef struct {
    const char *out;
    path_buffer beside;
    const team *ranks; /* its leader writes; the others keep only the step of `held` up to date */
    unsigned threads;  /* that write a checkpoint; set after opening */
    bool keeps_model;  /* `out` holds a finished model */
    bool is_good;      /* `out` or `beside` has a checkpoint that is not blown up */
    bool has_run_beside;
    bool has_unfinished; /* `path` held an unfinished run when the folder was opened */

    const char *path; /* of the latest checkpoint: `out` or `beside` */
    manifest held;    /* this run's last checkpoint; all zeros before the first */
    run_place place;  /* of `held` */
    bool is_saved;
} run_folder;

/* Looks at what --out and the folder beside it hold. With `clears_drafts`, the leader first tidies
 * up after crashes. */
bool run_folder_open(run_folder *f, const char *out, const team *ranks, bool clears_drafts,
                     error *err);

/* Fails unless the run can save wherever it may have to. */
bool run_folder_check_targets(const run_folder *f, error *err);

static inline bool run_folder_holds_run(const run_folder *f) {
    return f->held.settings != NULL || f->is_saved;
}

/* Saves the store's newest commit. With a NULL store and NULL scores, it ends a run whose best
 * epoch was not its last: that epoch's weights become the checkpoint. */
bool run_folder_save(run_folder *f, const row_store *store, const run_state *state,
                     first_pass *scores, error *err);

/* Whether the best epoch is in the folder RUN_BEST_FOLDER within. */
bool run_folder_has_best_within(const run_folder *f, const run_state *state);
