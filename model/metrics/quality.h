/* How good a set of scores is, by docs/metrics.md. Examples count by their weights. */
#pragma once

#include "base/json/json.h"
#include "model/features/batch.h"

/* An example's score, label and weight in one word. Rising words are falling scores. Every sum is
 * taken in that order, so the order in which examples come changes no bit. */
typedef uint64_t scored_example;

/* The score must be from 0 to 1. */
scored_example scored_example_from(float score, bool clicked, float weight);
scored_example scored_example_of(const batch *b, const float *scores, uint32_t i);

/* The examples that share a score. All zeros is an empty one. */
typedef struct {
    float score;
    uint64_t examples;
    double clicks, others;             /* sums of weights */
    uint64_t click_count, other_count; /* without those of weight 0 */
} score_tie;

/* False, and nothing is added, if the tie has another score. */
bool score_tie_add(score_tie *tie, scored_example example);

/* All zeros are the sums of no examples. */
typedef struct {
    uint64_t examples;
    double clicks, others;
    double clicks_called, others_called; /* scored above a half */
    double predicted, loss;
    double ordered_pairs; /* of a click and another example that scored below it */
} quality_sums;

quality_sums quality_sums_of_tie(const score_tie *tie);

/* Adds the sums of examples that all scored lower. Only the AUC needs that order. */
void quality_sums_merge(quality_sums *sums, quality_sums lower);

/* A figure is NaN when it is undefined, such as the AUC of one class. */
typedef struct {
    uint64_t examples;
    double auc, logloss, normalized_entropy, calibration, accuracy, precision, recall;
} quality;

quality quality_of_sums(const quality_sums *sums);

/* Sorts the examples. For more than fit in memory there is a meter. */
quality quality_measure(scored_example *examples, size_t count);

/* The tie that begins at `*next` in sorted examples. Moves `*next` past it. */
score_tie score_tie_take(const scored_example *examples, size_t count, size_t *next);

/* The brief JSON lacks the figures that depend on a threshold. */
json_t *quality_to_brief_json(quality q);
json_t *quality_to_json(quality q);

/* A mean or a share from its sums; NaN when there is nothing to divide by. */
static inline double ratio_of_sums(double above, double below) {
    return below > 0 ? above / below : NAN;
}
