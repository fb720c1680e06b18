/* Sizes a step by the evidence in its batch. This is the host's part of a step: what each example
 * counts, the optimizers' time, how the served weights follow, and the numbers' scales. */
#pragma once

#include "model/network/optimizer.h"
#include "model/store/model.h"
#include "model/training/averaging.h"

/* The first of the floats that a step takes to the device. The numbers' scales follow them. */
enum { SHIFT_TRAINED, SHIFT_SERVED, SHIFT_LEAD, INTERCEPT_SHIFTS };

/* All zeros is empty. */
typedef struct {
    const network *network;
    float *scales; /* of the numbers, as served; each step copies them into its dense weights */

    /* Of the step at hand. */
    pace_state after;
    step_time time;
    uint32_t examples;
    uint32_t full_size; /* what the loss is divided by: the batch size, or more */
    averaging_plan averaging;
    ARRAY(float) counted, constants;
} step_pace;

/* The model must not have been trained since it was opened. Free it even if this fails. */
bool step_pace_init(step_pace *p, const model *m, error *err);
void step_pace_free(step_pace *p);

/* Plans the step that follows `done`, and changes nothing that outlasts it. */
bool step_pace_plan(step_pace *p, const progress *done, const train_settings *train, const batch *b,
                    error *err);

/* Keeps the plan once the step is applied. `scores` are those of the served weights, in the
 * precision of training; they are read only if the step averages. */
void step_pace_keep(step_pace *p, const batch *b, const float *scores, pace_state *kept);

/* The floats of the network's NUMBER_STATISTICS; 0 if it standardises nothing. */
static inline size_t number_scale_floats(const network *n) {
    return n->number_scales ? NUMBER_STATISTICS * (size_t)n->number_scales->columns : 0;
}

/* Takes the batch's numbers into each one's mean and deviation. Missing ones do not count. */
void number_scales_update(const network *n, const batch *b, float *scales);
