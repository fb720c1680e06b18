/* Lists of numbers that weigh the ids of another column. */
#pragma once

#include "ops/init/guess.h"

/* Gives a list of ids the list of numbers that is as long in every row. */
bool pair_id_weights(guess *g, error *err);
