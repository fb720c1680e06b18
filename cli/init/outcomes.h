/* Columns that tell what happened after the ad was shown. A model that reads one scores well
 * offline, and badly when it serves without it. docs/init.md has the rules. */
#pragma once

#include "cli/init/guess.h"

/* Once each column has its use: takes the outcomes from the features, each with a note. */
bool leave_out_outcomes(guess *g, error *err);
