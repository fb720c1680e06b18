/* --out, as a run's checkpoints replace one another in it. Each appears whole, with all that going
 * on needs: the state, the first epoch's scores while that lasts, and the best epoch so far. */
#pragma once

#include "cache/row_store.h"
#include "ops/training/first_pass.h"
#include "ops/training/run_state.h"

typedef struct {
    const char *path;
    const team *ranks; /* its leader writes; the others keep only the step of `held` up to date */
    manifest held;     /* this run's last checkpoint; all zeros before the first */
    run_place place;   /* of that */
    bool is_good;      /* it holds a checkpoint, of any run, that is not blown up */
    bool is_saved;
} run_folder;

static inline bool run_folder_holds_run(const run_folder *f) {
    return f->held.settings != NULL || f->is_saved;
}

/* Saves the store's newest commit. */
bool run_folder_save(run_folder *f, const row_store *store, const run_state *state,
                     first_pass *scores, error *err);

/* Ends a run whose best epoch was not its last: that epoch's weights become the checkpoint. */
bool run_folder_keep_best(run_folder *f, const run_state *state, error *err);

/* Whether the best epoch is in the folder RUN_BEST_FOLDER within. */
bool run_folder_has_best_within(const run_folder *f, const run_state *state);
