#include "cli/runs/feature_order.h"

#include "base/random.h"

#include <assert.h>

enum { LARGEST_SAMPLE = 4096, LEAST_PER_VALUE = 8 };

#define HARMFUL_RATIO 1.2
#define SURE_DEVIATIONS 4.0

void feature_order_free(feature_order_watch *w) {
    batch_free(&w->sample);
    free(w->lots.items);
}

/* Draws by a hash, since every nth example could be in step with the labels. */
static bool keep_if_drawn(feature_order_watch *w, const batch *b, uint32_t example, uint64_t lot,
                          error *err) {
    if (lot > UINT64_MAX >> w->halvings)
        return true;
    w->sample.fields = b->fields;
    w->sample.numbers_per_example = b->numbers_per_example;
    if (!array_reserve(&w->lots, w->sample.count + 1, err))
        return false;
    w->lots.items[w->sample.count] = lot;
    return batch_append(&w->sample, b, example, 1, err);
}

static bool halve_sample(feature_order_watch *w, error *err) {
    batch all = w->sample;
    bool ok = true;
    w->sample = (batch){0};
    w->halvings++;
    for (uint32_t example = 0; ok && example < all.count; example++)
        ok = keep_if_drawn(w, &all, example, w->lots.items[example], err);
    batch_free(&all);
    return ok;
}

bool feature_order_add(feature_order_watch *w, const batch *b, error *err) {
    for (uint32_t example = 0; example < b->count; example++) {
        double weight = b->weights.items[example], click = weight * b->labels.items[example];
        w->weight += weight;
        w->clicks += click;
        w->clicks_squared += click * click;
        if (!keep_if_drawn(w, b, example, hash_mix(++w->examples), err) ||
            (w->sample.count == LARGEST_SAMPLE && !halve_sample(w, err)))
            return false;
    }
    return true;
}

/* Whether the field has several values, of which none comes back once another has followed it. */
static bool is_sorted_by(const batch *b, uint32_t place) {
    assert(b->count <= LARGEST_SAMPLE);
    uint64_t seen[LARGEST_SAMPLE / LEAST_PER_VALUE];
    size_t count = 0;
    for (uint32_t example = 0; example < b->count; example++) {
        const uint32_t *cell = batch_cell(b, example, place);
        if (cell[0] == cell[1] || (count > 0 && seen[count - 1] == b->ids.items[cell[0]]))
            continue;
        for (size_t i = 0; i < count; i++)
            if (seen[i] == b->ids.items[cell[0]])
                return false;
        if (count == b->count / LEAST_PER_VALUE)
            return false;
        seen[count++] = b->ids.items[cell[0]];
    }
    return count > 1;
}

static const feature_settings *sorting_feature(const batch *b, const model_settings *settings) {
    for (uint32_t place = 0; place < b->fields; place++)
        if (settings->fields.items[place]->type == FEATURE_ID && is_sorted_by(b, place))
            return settings->fields.items[place];
    return NULL;
}

/* The sample's mean score over the whole data's click rate; 1 if chance could explain the gap. */
static double sure_calibration(const feature_order_watch *w, const float *scores) {
    const float *weights = w->sample.weights.items;
    double weight = 0, expected = 0, spread = 0;
    for (uint32_t example = 0; example < w->sample.count; example++) {
        weight += weights[example];
        expected += (double)weights[example] * scores[example];
    }
    for (uint32_t example = 0; example < w->sample.count; example++)
        spread += pow(weights[example] * (scores[example] - expected / weight), 2);
    double ratio = (expected / weight) / (w->clicks / w->weight);
    double error_of_log = sqrt(spread / pow(expected, 2) + w->clicks_squared / pow(w->clicks, 2));
    return fabs(log(ratio)) > SURE_DEVIATIONS * error_of_log ? ratio : 1;
}

bool feature_order_check(const feature_order_watch *w, const model_settings *settings, scorer *s,
                         error *err) {
    const feature_settings *f = w->clicks > 0 ? sorting_feature(&w->sample, settings) : NULL;
    scoring result;
    if (!f)
        return true;
    if (!scorer_score(s, &w->sample, &result, err))
        return false;
    double ratio = sure_calibration(w, result.scores);
    return fabs(log(ratio)) < log(HARMFUL_RATIO) ||
           fail(err, ERROR_INVALID,
                "the data is sorted by %s, and the model has followed its last examples: it "
                "predicts %.2f times the clicks of the whole; set train.shuffle: true, or to false "
                "if the examples are in time order",
                f->name, ratio);
}
