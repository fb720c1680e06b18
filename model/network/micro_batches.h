/* Cuts a batch into the parts that are computed one after the other. */
#pragma once

#include "base/team.h"
#include "model/network/part.h"

/* The pass is used to measure parts against the memory budget, which changes its counts. With a
 * team, the parts cover this rank's share, which may be empty. */
batch_part first_micro_batch(const model_settings *settings, const batch *b, const team *ranks,
                             pass *p);

/* The same for scoring, where a small request can stand for millions of a history's ids. */
batch_part first_scored_part(const batch *b, const team *ranks, pass *p, unsigned threads);

/* Moves on to the next part, or returns false after the last. */
bool next_micro_batch(batch_part *part);
