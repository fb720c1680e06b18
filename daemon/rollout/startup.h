/* How a daemon comes by its first version: by resuming a state folder, or by starting one. */
#pragma once

#include "daemon/serving/served_model.h"

typedef struct {
    const char *from; /* a checkpoint, or NULL */
    bool cold_start;
    const config_node *config;   /* the file and --set; may be an empty map */
    const char *snapshot_folder; /* as configured, or NULL */
} startup_options;

/* Refuses options that could not start an empty state, before anything is created. */
bool startup_check(const char *state_path, const startup_options *options, error *err);

/* In the open state folder: opens the journal, starts its writer, and leaves a version serving with
 * its learning held. Nothing may submit to the writer yet. */
bool startup_open(served_model *s, const startup_options *options, error *err);

/* Call it after startup_open. Only here does a new folder come to hold a model, which will learn
 * from `start` on. */
bool startup_finish(served_model *s, journal_position start, error *err);

/* These undo startup_open, in this order, even if it failed. The first ends learning and the
 * journal's writer, and the second closes the version and the journal. Neither commits. */
void startup_stop(served_model *s);
void startup_close(served_model *s);
