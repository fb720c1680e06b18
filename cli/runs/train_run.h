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
} training;

/* Learns what is left of the run, and leaves its result in the folder. */
bool training_run(training *t, error *err);

/* Of a finished run. */
json_t *training_report(const training *t, error *err);

/* Saves the run as it stands, unless its weights are blown up. */
bool training_save_if_sound(training *t, error *err);

/* Saves it. Rather than replace a good checkpoint with weights that are blown up, it puts them
 * beside that and fails. */
bool training_save(training *t, error *err);

/* Sets the error, with advice and what the folder still holds. Returns false. */
bool training_diverged(const training *t, error *err);
