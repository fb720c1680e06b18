/* Each feature's `missing`, where the default words would not do. */
#pragma once

#include "ops/init/guess.h"

bool choose_missing(guess *g, error *err);
