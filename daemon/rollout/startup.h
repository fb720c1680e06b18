/* How a daemon comes by its first version: by resuming a state folder, or by starting one. */
#pragma once

#include "daemon/serving/served_model.h"

typedef struct {
    const char *from; /* a checkpoint, or NULL */
    bool cold_start;
    const config_node *config; /* the file and --set; may be an empty map */
} startup_options;

/* Refuses options that could not start an empty state, before anything is created. */
bool startup_check(const char *state_path, const startup_options *options, error *err);

/* Opens the journal of the served model's open state folder. */
bool startup_open_journal(served_model *s, error *err);

/* Leaves the version serving, and its learning held. Nothing may be appending to the journal. */
bool startup_open_version(served_model *s, const startup_options *options, error *err);

/* After that. Only here does a new folder come to hold a model, which will learn from `start` on.
 */
bool startup_finish(served_model *s, journal_position start, error *err);
