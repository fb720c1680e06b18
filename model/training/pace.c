#include "model/training/pace.h"

#include "model/training/weighing.h"

#include <assert.h>

/* Older values fade beyond so many, so that the scale follows a slow drift. */
#define MOST_VALUES 1048576.0

typedef struct {
    double count, mean, squares; /* the sum of the squared distances from the mean */
} moments;

/* Sums start from the old mean, or else the first value, so a large offset costs no digits. */
static moments with_column(moments m, const batch *b, size_t place) {
    double sum = 0;
    for (size_t i = 0; i < b->count; i++) {
        double x = b->numbers.items[i * b->numbers_per_example + place];
        if (isnan(x))
            continue;
        m.mean = m.count++ == 0 ? x : m.mean;
        sum += x - m.mean;
        m.squares += (x - m.mean) * (x - m.mean);
    }
    double shift = sum / fmax(m.count, 1);
    return (moments){m.count, m.mean + shift, fmax(m.squares - shift * sum, 0)};
}

void number_scales_update(const network *n, const batch *b, float *scales) {
    size_t width = number_scale_floats(n) / NUMBER_STATISTICS;
    for (size_t place = 0; place < b->numbers_per_example; place++) {
        if (n->settings->numbers.items[place]->transform != TRANSFORM_AUTO)
            continue;
        float *mean = scales + NUMBER_MEAN * width, *count = scales + NUMBER_COUNT * width;
        float *deviation = scales + NUMBER_DEVIATION * width;
        double variance = (double)*deviation * *deviation;
        moments m = with_column((moments){*count, *mean, variance * *count}, b, place);
        *mean = (float)m.mean;
        *deviation = (float)sqrt(m.squares / fmax(m.count, 1));
        *count = (float)fmin(m.count, MOST_VALUES);
        scales++;
    }
}

static size_t scale_bytes(const step_pace *p) {
    return number_scale_floats(p->network) * sizeof(float);
}

bool step_pace_init(step_pace *p, const model *m, error *err) {
    const network *n = p->network = m->network;
    p->constants.count = INTERCEPT_SHIFTS + number_scale_floats(n);
    p->scales = memory_zeroed(number_scale_floats(n) + 1, sizeof(float), err);
    if (p->scales && n->number_scales)
        memcpy(p->scales, m->dense_on_host + n->number_scales->offset, scale_bytes(p));
    return p->scales && array_reserve(&p->constants, p->constants.count, err);
}

void step_pace_free(step_pace *p) {
    free(p->scales);
    free(p->counted.items);
    free(p->constants.items);
}

static weighed_batch weighed(const step_pace *p, const batch *b) {
    return (weighed_batch){b, p->counted.items, weight_of_a_click(&p->after.weighing),
                           p->time.share};
}

static void plan_time(step_pace *p, uint64_t steps_done, uint32_t examples, uint32_t batch_size) {
    p->examples = examples;
    p->full_size = (uint32_t)size_max(examples, batch_size);
    p->after.unfilled += (uint64_t)(p->full_size - examples) * BATCH_PARTS / p->full_size;
    p->time = (step_time){.end = (double)(steps_done + 1) - (double)p->after.unfilled / BATCH_PARTS,
                          .share = (double)examples / p->full_size};
}

static void plan_averaging(step_pace *p, const batch *b, bool averages) {
    averaging_plan plan = {.rate = 1, .lr_share = 1};
    if (averages)
        plan = averaging_advance(&p->after.averaging, weighed(p, b));
    else
        p->after.averaging = (averaging_state){0};
    p->averaging = plan;
    p->constants.items[SHIFT_TRAINED] = plan.base_shift;
    p->constants.items[SHIFT_SERVED] = plan.base_shift + plan.served_shift;
    p->constants.items[SHIFT_LEAD] = -plan.served_shift;
}

bool step_pace_plan(step_pace *p, const progress *done, const train_settings *train, const batch *b,
                    error *err) {
    if (!array_reserve(&p->counted, b->count, err))
        return false;
    p->after = done->pace;
    plan_time(p, done->step, b->count, train->batch_size);
    weigh_examples(&p->after.weighing, b, p->counted.items);
    plan_averaging(p, b, train->average);
    float *scales = memcpy(p->constants.items + INTERCEPT_SHIFTS, p->scales, scale_bytes(p));
    number_scales_update(p->network, b, scales);
    return true;
}

void step_pace_keep(step_pace *p, const batch *b, const float *scores, pace_state *kept) {
    assert(b->count == p->examples);
    if (p->averaging.wants_scores)
        averaging_note_scores(&p->after.averaging, weighed(p, b), scores);
    memcpy(p->scales, p->constants.items + INTERCEPT_SHIFTS, scale_bytes(p));
    *kept = p->after;
}
