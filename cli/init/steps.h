/* The steps of guess_make, in their order. Each has a file of its own. */
#pragma once

#include "cli/init/guess.h"

/* Sets `is_criteo`, and names the columns of Criteo's logs if they have no header. */
bool recognise_criteo(guess *g, error *err);

/* I1 to I13, and C1 to C26. */
bool is_criteo_name(span name);

/* Whether this share of the rows or more hold 0 or 1. */
bool holds_labels(const guess *g, const column_guess *c, double share);

/* Sets the guess's `label` and `impressions`, and the use of a weight that was given. */
bool find_label(guess *g, error *err);

/* Why a config cannot name the column; NULL if it can. */
const char *why_unnameable(const column_guess *c);

/* Sets the column's use, type and note. */
bool choose_use(guess *g, column_guess *c, error *err);

/* If a column shows that examples without a click were sampled, makes it the weight, or takes the
 * guess's `negative_sample_rate` from it. */
bool follow_sampling_trace(guess *g, error *err);

/* Takes the outcomes out of the features, each with a note. */
bool leave_out_outcomes(guess *g, error *err);

/* Gives a list of ids the list of numbers that is as long in every row. */
bool pair_id_weights(guess *g, error *err);

/* Sets `takes_mean`, once the weights are paired. */
bool choose_pooling(guess *g, error *err);

bool choose_missing(guess *g, error *err);
