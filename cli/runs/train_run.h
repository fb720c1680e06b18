/* A run of `clickd train`. train_run.c loops over its epochs; resume.c, validation.c, saving.c and
 * summary.c hold the other parts. */
#pragma once

#include "cli/runs/divergence.h"
#include "cli/runs/epoch.h"
#include "cli/runs/run_folder.h"
#include "model/scoring/scorer.h"

typedef struct {
    path_list data, valid; /* `valid` has no paths without --valid */
    const char *scores_path;
    bool can_stop;     /* a stop signal saves the run, to be resumed */
    bool trusts_order; /* the config itself says whether to shuffle */

    model *model;
    trainer *trainer;
    scorer *scorer;
    run_state state;
    run_folder folder;

    first_pass first_pass;
    divergence_watch watch;
    bool is_withheld; /* the last save was left out, as blown up */
} train_run;

/* Learns what is left of the run, and leaves its result in the folder. */
bool train_run_complete(train_run *t, error *err);

/* What `clickd train` prints of a finished run. */
json_t *train_run_summary(const train_run *t, error *err);

/* Saves the run as it stands, unless its weights are blown up. */
bool train_run_save_if_sound(train_run *t, error *err);

/* Saves the run. Rather than replace a good checkpoint with weights that are blown up, it puts them
 * beside the checkpoint and fails. */
bool train_run_save(train_run *t, error *err);

/* Sets the error, with advice and what the folder still holds. Returns false. */
bool train_run_diverged(const train_run *t, error *err);

/* Looks at --out. `from` is --from's manifest, or all zeros. If there is a run to go on with, the
 * folder holds it afterwards and `state` is its state. Refuses other settings, and a new run over
 * an unfinished one. Free both even if this fails. */
bool run_begin(const invocation *run, const manifest *from, run_folder *folder, run_state *state,
               error *err);

/* The error for a run that cannot go on because `what` is not as it was. */
bool run_differs(const run_folder *folder, const char *what, error *err);

/* Reads all the data of --valid, so that useless data fails before any training. */
bool validation_check(path_list data, const model_settings *settings, fingerprint *print,
                      error *err);

/* Measures and logs the epoch that is ending, and notes it in the state if it is the best. */
bool validation_measure(path_list data, const model_settings *settings, scorer *s, run_state *state,
                        error *err);

/* Says on standard error which epoch a finished run kept, and why it ended. */
void validation_log_outcome(const run_state *state, const train_settings *train);

json_t *validation_report(const run_state *state, const train_settings *train);
