/* --valid: measuring each epoch on other data, and remembering the best. */
#pragma once

#include "cli/runs/epoch.h"
#include "model/scoring/scorer.h"

/* Reads all of it, so that data that is of no use fails before any training. */
bool validation_check(path_list data, const model_settings *settings, fingerprint *print,
                      error *err);

/* Measures and logs the epoch that is ending, and notes it in the state if it is the best. */
bool validation_measure(path_list data, const model_settings *settings, scorer *s, run_state *state,
                        error *err);

/* Says on standard error which epoch a finished run kept, and why it ended. */
void validation_log_outcome(const run_state *state, const train_settings *train);

json_t *validation_report(const run_state *state, const train_settings *train);
