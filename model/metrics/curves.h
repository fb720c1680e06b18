/* The points of plots, in a fixed room. Both kinds take ties from the highest score down, and are
 * told the sums of all the weights beforehand. */
#pragma once

#include "model/metrics/quality.h"

enum { MOST_CALIBRATION_BINS = 20, ROC_STEPS = 200 };

/* Bins by rising score, of equal weight as far as whole ties allow, so some may stay empty. Start
 * from zeros, with `count` and `weight` set. */
typedef struct {
    size_t count;
    double weight, weight_added;
    quality_sums bins[MOST_CALIBRATION_BINS];
} calibration_curve;

void calibration_curve_add(calibration_curve *c, const score_tie *tie);

static inline double mean_score(const quality_sums *s) {
    return ratio_of_sums(s->predicted, s->clicks + s->others);
}

static inline double click_rate(const quality_sums *s) {
    return ratio_of_sums(s->clicks, s->clicks + s->others);
}

/* The weights that scored at or above some threshold. */
typedef struct {
    double others, clicks;
} roc_point;

/* Corners of the exact curve, which starts at the origin. From one to the next lies either a single
 * tie, and so a straight line, or a rise of the two rates by 1 / ROC_STEPS together, at most.
 * Set `total`, which must have both kinds. */
typedef struct {
    roc_point total;
    size_t last;
    roc_point points[4 * ROC_STEPS + 4];
} roc_curve;

void roc_curve_add(roc_curve *c, const score_tie *tie);
