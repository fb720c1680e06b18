#include "model/training/averaging.h"

#include <math.h>

/* Amounts of evidence. */
#define AVERAGED_OVER 800.0
#define AVERAGED_OVER_AT_LEAST 256.0 /* after a change, which may be clicks that are late */
#define RECENT 128.0
#define QUICKEST_CORRECTION 100.0 /* that of a new model, which slows as it learns */
#define SLOWEST_CORRECTION 4000.0

/* The average is over at least this many batches, even if fewer hold enough evidence. */
#define FEWEST_BATCHES 16.0

/* A new model's average is over this share of all that it has seen. */
#define SHARE_OF_A_SHORT_LIFE 0.4

/* Recent clicks that miss the scores by more deviations show a change, not chance. */
#define SURPRISING 2.5

/* The correction ignores a wider miss: that is a change, which the average follows by itself. */
#define WIDEST_CORRECTED_MISS 0.2

/* A smaller move of the average could be lost in rounding, so it waits for the next steps. */
#define LEAST_SPEED 0.00025

/* Until the rarer label has weighed this much, a new model's intercept is the base rate. */
#define BASE_RATE_WEIGHT 16.0f

static bool seeks_base_rate(const averaging_state *s) {
    return s->began_untrained && fminf(s->label_weights[0], s->label_weights[1]) < BASE_RATE_WEIGHT;
}

static double base_logit(const averaging_state *s) {
    return log((s->label_weights[1] + 0.5) / (s->label_weights[0] + 0.5));
}

/* Returns how far the batch moves the base rate's logit. */
static float follow_base_rate(averaging_state *s, weighed_batch b) {
    double before = base_logit(s);
    for (uint32_t i = 0; i < b.batch->count; i++)
        s->label_weights[b.batch->labels.items[i] > 0] += b.counted[i];
    double others = s->label_weights[0] + 0.5, clicks = s->label_weights[1] + 0.5;
    s->evidence = (float)(clicks * others / (clicks + others) / b.click_weight);
    s->recent_evidence = s->evidence;
    s->recent_examples += (float)b.batch->count;
    return (float)(base_logit(s) - before);
}

static double usual_evidence(const averaging_state *s, weighed_batch b) {
    return (double)b.batch->count * s->recent_evidence / fmaxf(s->recent_examples, 1);
}

static double averaging_speed(const averaging_state *s, weighed_batch b, double evidence) {
    double speed = fmin(evidence / AVERAGED_OVER, b.share / FEWEST_BATCHES);
    double deviations = fabsf(s->recent_miss) / sqrt(s->miss_variance + 1.0);
    speed = fmax(speed, fmin(deviations - SURPRISING, 1) * evidence / AVERAGED_OVER_AT_LEAST);
    if (s->began_untrained && s->evidence > 0)
        speed = fmax(speed, evidence / (SHARE_OF_A_SHORT_LIFE * s->evidence));
    return speed;
}

/* Averaged weights score a little low. Noise lifts the mean of a rare event's scores, so training
 * makes up for noise that the average lacks; and new rows sink faster than the average follows.
 * This step of the served intercept mends that. Both causes fade as the root of a model's age. */
static float correction_step(const averaging_state *s, double evidence) {
    double age = s->began_untrained ? QUICKEST_CORRECTION + s->evidence : INFINITY;
    double miss = s->recent_miss / s->recent_evidence;
    miss = fmax(-WIDEST_CORRECTED_MISS, fmin(miss, WIDEST_CORRECTED_MISS));
    double gain = fmin(evidence / fmin(age, SLOWEST_CORRECTION), 1 / FEWEST_BATCHES);
    double fading = fmin(evidence / age, 1 / FEWEST_BATCHES) / 2;
    return (float)(gain * miss - fading * s->correction);
}

averaging_plan averaging_advance(averaging_state *s, weighed_batch b) {
    averaging_plan plan = {.wants_scores = !seeks_base_rate(s)};
    plan.base_shift = plan.wants_scores ? 0 : follow_base_rate(s, b);
    double evidence = usual_evidence(s, b);
    plan.speed = averaging_speed(s, b, evidence);
    double due = plan.speed + s->speed_put_off;
    bool moves = plan.speed > 0 && due >= LEAST_SPEED;
    s->speed_put_off = moves ? 0 : (float)due;
    if (moves) {
        float step = correction_step(s, evidence * due / plan.speed);
        plan.rate = (float)-expm1(-due);
        /* Averaging takes `rate` of the correction so far back out. */
        plan.served_shift = plan.rate * s->correction + step;
        s->correction += step;
    }
    /* Adam's steps keep their size however little a batch tells. */
    plan.lr_share = s->recent_examples > 0 ? fmin(evidence / b.share, 1) : 1;
    return plan;
}

void averaging_note_scores(averaging_state *s, weighed_batch b, const float *scores) {
    double misses = 0, squares = 0, evidence = 0;
    for (uint32_t i = 0; i < b.batch->count; i++) {
        double p = scores[i], miss = b.batch->labels.items[i] - p;
        double weight = b.counted[i] / b.click_weight;
        misses += weight * miss;
        squares += weight * weight * miss * miss;
        /* Both terms have one mean if p is right. The second keeps a wrong model learning. */
        evidence += weight * (p * (1 - p) + miss * miss) / 2;
    }
    double kept = exp(-usual_evidence(s, b) / RECENT);
    s->recent_evidence = (float)(s->recent_evidence * kept + evidence);
    s->recent_examples = (float)(s->recent_examples * kept + b.batch->count);
    s->recent_miss = (float)(s->recent_miss * kept + misses);
    s->miss_variance = (float)(s->miss_variance * kept * kept + squares);
    s->evidence += (float)evidence;
}
