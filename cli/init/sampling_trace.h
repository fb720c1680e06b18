/* A log that kept only some rows without a click often says so in a column, which is 1 for clicks
 * and 10, or 0.1, for the rest. A model that ignores it scores ten times too high. */
#pragma once

#include "cli/init/guess.h"

/* Once each column has its use: makes such a column the weight, or takes the guess's
 * `negative_sample_rate` from it. */
bool follow_sampling_trace(guess *g, error *err);
