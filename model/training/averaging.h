/* How the served dense weights follow the trained ones. Where clicks are rare, each click jolts the
 * trained weights, so their scores swing far around the truth. Serving uses their running average.
 *
 * Time is counted in evidence, which is what examples can tell about the click rate: about 1 for
 * each click where clicks are rare. So the average is as steady at 0.1% clicks as at 10%.
 * docs/calibration.md has the formulas. */
#pragma once

#include "model/features/batch.h"
#include "model/store/progress.h"

typedef struct {
    const batch *batch;
    const float *counted; /* each example's weight */
    double click_weight;  /* the weight that is 1 of evidence */
    double share;         /* of a full batch */
} weighed_batch;

typedef struct {
    double speed;       /* the inverse of the number of such steps that the average is over */
    float rate;         /* the share of the way that the average goes to the trained weights */
    float base_shift;   /* of both intercepts, before the step */
    float served_shift; /* of the served intercept alone, after the step */
    double lr_share;    /* of the dense optimizer's rate */
    bool wants_scores;  /* not while the intercept is still the base rate */
} averaging_plan;

/* Before a step. The rates go by the evidence that such a batch usually has. If they went by the
 * batch's own, the average would favour the weights that a click has just lifted. */
averaging_plan averaging_advance(averaging_state *state, weighed_batch b);

/* After a step whose plan wants scores: takes those that the served weights gave before it. */
void averaging_note_scores(averaging_state *state, weighed_batch b, const float *scores);
