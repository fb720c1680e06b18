/* A run of `clickd train`, as the files of this folder share it. */
#pragma once

#include "cli/runs/divergence.h"
#include "cli/runs/epoch.h"
#include "cli/runs/run_folder.h"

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

/* Of a finished run. */
json_t *train_run_summary(const train_run *t, error *err);

/* Saves the run as it stands, unless its weights are blown up. */
bool train_run_save_if_sound(train_run *t, error *err);

/* Saves it. Rather than replace a good checkpoint with weights that are blown up, it puts them
 * beside that and fails. */
bool train_run_save(train_run *t, error *err);

/* Sets the error, with advice and what the folder still holds. Returns false. */
bool train_run_diverged(const train_run *t, error *err);
