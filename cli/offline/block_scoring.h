/* Scoring data files, for eval, predict and validation. */
#pragma once

#include "cli/offline/example_source.h"
#include "model/scoring/scorer.h"

/* Reads the source's next block and scores it. At the end `*scores` is NULL. */
bool score_next_block(scorer *s, example_source *source, const float **scores, error *err);
