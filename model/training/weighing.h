/* What each example counts in a step. Weights are taken relative to those of recent examples, so a
 * common factor changes nothing, and the lighter of the two labels usually counts 1. An example far
 * heavier than any recent one of its label is cut down; weights that recur soon count in full.
 * With equal weights, each example counts exactly 1. */
#pragma once

#include "model/features/batch.h"
#include "model/store/progress.h"

/* Goes through the batch in order, so how examples are cut into batches changes nothing. */
void weigh_examples(weighing_state *state, const batch *b, float *counted);

/* What the heavier label usually counts, if that is the click; else 1. */
double weight_of_a_click(const weighing_state *state);
