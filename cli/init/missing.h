/* Each feature's `missing`, where the default words would not do. */
#pragma once

#include "cli/init/guess.h"

bool choose_missing(guess *g, error *err);
