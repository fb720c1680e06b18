#include "model/metrics/quality.h"

#include "base/formula.h"

#include <assert.h>

/* A score of exactly 0 or 1 counts as this far from it, as in scikit-learn for 32-bit floats. */
#define LEAST_PROBABILITY ((double)FLT_EPSILON)

/* The bits of floats that are not negative rise with them. The weight's sign tells the label. */
scored_example scored_example_from(float score, bool clicked, float weight) {
    assert(!(score < 0 || score > 1));
    return (uint64_t)~bits_of_float(fabsf(score)) << 32 |
           bits_of_float(copysignf(weight, clicked ? 1.0f : -1.0f));
}

scored_example scored_example_of(const batch *b, const float *scores, uint32_t i) {
    return scored_example_from(scores[i], b->labels.items[i] > 0.5f, b->weights.items[i]);
}

bool score_tie_add(score_tie *tie, scored_example example) {
    float score = float_of_bits(~(uint32_t)(example >> 32));
    float weight = float_of_bits((uint32_t)example);
    if (tie->examples > 0 && score != tie->score)
        return false;
    tie->score = score;
    tie->examples++;
    *(weight > 0 ? &tie->clicks : &tie->others) += fabsf(weight);
    tie->click_count += weight > 0;
    tie->other_count += weight < 0;
    return true;
}

quality_sums quality_sums_of_tie(const score_tie *tie) {
    double p = fmin(fmax(tie->score, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY);
    bool called = tie->score > 0.5f;
    return (quality_sums){.examples = tie->examples,
                          .clicks = tie->clicks,
                          .others = tie->others,
                          .clicks_called = called ? tie->clicks : 0,
                          .others_called = called ? tie->others : 0,
                          .predicted = (tie->clicks + tie->others) * tie->score,
                          .loss = -(tie->clicks * log(p) + tie->others * log1p(-p)),
                          .ordered_pairs = tie->clicks * tie->others / 2};
}

void quality_sums_merge(quality_sums *sums, quality_sums lower) {
    sums->ordered_pairs += sums->clicks * lower.others + lower.ordered_pairs;
    sums->examples += lower.examples;
    sums->clicks += lower.clicks;
    sums->others += lower.others;
    sums->clicks_called += lower.clicks_called;
    sums->others_called += lower.others_called;
    sums->predicted += lower.predicted;
    sums->loss += lower.loss;
}

quality quality_of_sums(const quality_sums *s) {
    double total = s->clicks + s->others, pairs = s->clicks * s->others;
    double rate = ratio_of_sums(s->clicks, total), logloss = ratio_of_sums(s->loss, total);
    double entropy = rate > 0 && rate < 1 ? -rate * log(rate) - (1 - rate) * log1p(-rate) : 0;
    return (quality){
        .examples = s->examples,
        .auc = ratio_of_sums(fmin(s->ordered_pairs, pairs), pairs), /* rounding may pass 1 */
        .logloss = logloss,
        .normalized_entropy = ratio_of_sums(logloss, entropy),
        .calibration = ratio_of_sums(s->predicted, s->clicks),
        .accuracy = ratio_of_sums(s->clicks_called + (s->others - s->others_called), total),
        .precision = ratio_of_sums(s->clicks_called, s->clicks_called + s->others_called),
        .recall = ratio_of_sums(s->clicks_called, s->clicks)};
}

static int compare_examples(const void *left, const void *right) {
    scored_example a = *(const scored_example *)left, b = *(const scored_example *)right;
    return (a > b) - (a < b);
}

score_tie score_tie_take(const scored_example *examples, size_t count, size_t *next) {
    score_tie tie = {0};
    while (*next < count && score_tie_add(&tie, examples[*next]))
        ++*next;
    return tie;
}

quality quality_measure(scored_example *examples, size_t count) {
    quality_sums sums = {0};
    if (count > 0)
        qsort(examples, count, sizeof *examples, compare_examples);
    for (size_t i = 0; i < count;) {
        score_tie tie = score_tie_take(examples, count, &i);
        quality_sums_merge(&sums, quality_sums_of_tie(&tie));
    }
    return quality_of_sums(&sums);
}

json_t *quality_to_brief_json(quality q) {
    return json_pack("{sI so so so so}", "examples", (json_int_t)q.examples, "auc",
                     json_figure(q.auc), "logloss", json_figure(q.logloss), "normalized_entropy",
                     json_figure(q.normalized_entropy), "calibration", json_figure(q.calibration));
}

json_t *quality_to_json(quality q) {
    return json_joined(quality_to_brief_json(q),
                       json_pack("{so so so}", "accuracy", json_figure(q.accuracy), "precision",
                                 json_figure(q.precision), "recall", json_figure(q.recall)));
}
