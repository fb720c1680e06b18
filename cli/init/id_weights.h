/* The weights of ids, and how lists are pooled. */
#pragma once

#include "cli/init/guess.h"

/* Gives a list of ids the list of numbers that is as long in every row. */
bool pair_id_weights(guess *g, error *err);

/* Sets `takes_mean`, once the weights are paired. */
bool choose_pooling(guess *g, error *err);
