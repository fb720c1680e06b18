/* The columns that say what happened: the label, and the count and the weight of a row. */
#pragma once

#include "cli/init/guess.h"

/* Whether this share of the rows or more hold 0 or 1. */
bool holds_labels(const guess *g, const column_guess *c, double share);

/* Sets the guess's `label` and `impressions`, and the use of a weight that was given. */
bool find_label(guess *g, error *err);
