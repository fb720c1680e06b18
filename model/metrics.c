#include "model/metrics.h"

/* A score of exactly 0 or 1 counts as this far from it, as in scikit-learn for 32-bit floats. */
#define LEAST_PROBABILITY ((double)FLT_EPSILON)

typedef struct {
    double clicks, others, predicted, loss;
    double ordered_pairs; /* of a click and another example that scored below it */
} sums;

scored_example scored_example_of(const batch *b, const float *scores, uint32_t row) {
    return (scored_example){scores[row],
                            copysignf(b->weights.items[row], b->labels.items[row] - 0.5f)};
}

static int compare_examples(const void *left, const void *right) {
    const scored_example *a = left, *b = right;
    if (a->score != b->score)
        return a->score < b->score ? -1 : 1;
    return (a->weight > b->weight) - (a->weight < b->weight);
}

/* Adds the examples that share the first one's score, and returns how many those are. */
static size_t add_ties(sums *s, const scored_example *examples, size_t count) {
    double score = examples[0].score, clicks = 0, others = 0;
    size_t tied = 0;
    do {
        *(signbit(examples[tied].weight) ? &others : &clicks) += fabsf(examples[tied].weight);
    } while (++tied < count && examples[tied].score == score);
    double p = fmin(fmax(score, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY);
    s->loss -= clicks * log(p) + others * log1p(-p);
    s->predicted += (clicks + others) * score;
    s->ordered_pairs += clicks * (s->others + others / 2);
    s->clicks += clicks;
    s->others += others;
    return tied;
}

static double ratio(double above, double below) {
    return below > 0 ? above / below : NAN;
}

quality quality_measure(scored_example *examples, size_t count) {
    sums s = {0};
    if (count > 0)
        qsort(examples, count, sizeof *examples, compare_examples);
    for (size_t i = 0; i < count;)
        i += add_ties(&s, examples + i, count - i);
    double total = s.clicks + s.others, rate = ratio(s.clicks, total);
    double entropy = rate > 0 && rate < 1 ? -rate * log(rate) - (1 - rate) * log1p(-rate) : 0;
    return (quality){.examples = count,
                     .auc = ratio(s.ordered_pairs, s.clicks * s.others),
                     .logloss = ratio(s.loss, total),
                     .normalized_entropy = ratio(ratio(s.loss, total), entropy),
                     .calibration = ratio(s.predicted, s.clicks)};
}

json_t *quality_to_json(quality q) {
    return json_pack("{sI so so so so}", "examples", (json_int_t)q.examples, "auc",
                     json_figure(q.auc), "logloss", json_figure(q.logloss), "normalized_entropy",
                     json_figure(q.normalized_entropy), "calibration", json_figure(q.calibration));
}

bool scored_list_add(scored_list *list, const batch *b, const float *scores, error *err) {
    if (!array_reserve(list, list->count + b->rows, err))
        return false;
    for (uint32_t row = 0; row < b->rows; row++)
        list->items[list->count++] = scored_example_of(b, scores, row);
    return true;
}
