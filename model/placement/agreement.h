/* Whether a card scores a model as the CPU does. */
#pragma once

#include "model/placement/specimen.h"

/* Scores a few requests of several sizes on both, with and without a shared context. The card takes
 * each twice: while its rows miss, and once they are cached. The error names the first difference.
 */
bool agreement_check(const specimen *s, const backend *card, const backend *cpu,
                     precision_kind precision, error *err);

/* Whether the logit of `score` is within `tolerance` of that of `expected`, as far as a float score
 * can tell. An overflow, which is NaN, agrees with another. A card reports one a little sooner than
 * the CPU, so its own also agrees with a score of exactly 0 or 1. */
bool scores_agree(float score, float expected, double tolerance);
