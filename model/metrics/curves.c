#include "model/metrics/curves.h"

#include <assert.h>

void calibration_curve_add(calibration_curve *c, const score_tie *tie) {
    assert(c->count > 0 && c->count <= MOST_CALIBRATION_BINS);
    double weight = tie->clicks + tie->others;
    if (weight == 0)
        return;
    double place = (c->weight_added + weight / 2) / c->weight * (double)c->count;
    size_t from_the_top = (size_t)fmin(place, (double)c->count - 1);
    quality_sums_merge(&c->bins[c->count - 1 - from_the_top], quality_sums_of_tie(tie));
    c->weight_added += weight;
}

static double rise(const roc_curve *c, roc_point from, roc_point to) {
    return (to.others - from.others) / c->total.others +
           (to.clicks - from.clicks) / c->total.clicks;
}

/* The last point moves on until it would be too far from the one before. So any two neighbouring
 * lines rise by more than a step, and all of them by 2, which bounds their number. */
void roc_curve_add(roc_curve *c, const score_tie *tie) {
    if (tie->clicks + tie->others == 0)
        return;
    roc_point end = c->points[c->last];
    end = (roc_point){end.others + tie->others, end.clicks + tie->clicks};
    if (c->last == 0 || (rise(c, c->points[c->last - 1], end) > 1.0 / ROC_STEPS &&
                         c->last + 1 < COUNT_OF(c->points)))
        c->last++;
    c->points[c->last] = end;
}
