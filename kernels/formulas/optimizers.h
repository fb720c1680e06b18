/* One weight's step under each optimizer. */
#pragma once

#include "base/formula.h"

typedef enum {
    OPTIMIZER_ADAM,
    OPTIMIZER_ADAGRAD,
    OPTIMIZER_SGD,
    OPTIMIZER_RMSPROP,
    OPTIMIZER_FTRL,
    OPTIMIZER_KIND_COUNT,
} optimizer_kind;

/* An optimizer's constants for one step. Adam's include that step's bias corrections. */
typedef struct {
    optimizer_kind kind;
    float rate;
    float epsilon;                /* FTRL: beta */
    float mean_rate, square_rate; /* Adam: 1 - beta1 and 1 - beta2; RMSProp: 1 - alpha */
    float root_correction;        /* Adam: 1 / sqrt(1 - beta2^step) */
    float l1, l2;                 /* FTRL: times alpha */
    float unscale;                /* 1 / the loss scale */
    float longest_norm;           /* of the whole step's gradient, when it is clipped */
    float to_full_batch;          /* Adam, RMSProp: 1 / the share of a batch that the step has */
    float average_rate;           /* the share of the way that an average goes to its weight */
} optimizer_rule;

enum { MOST_OPTIMIZER_SLOTS = 2 };

/* How many floats of state each weight has. */
FORMULA uint32_t optimizer_slots(optimizer_kind kind) {
    return kind == OPTIMIZER_SGD ? 0 : kind == OPTIMIZER_ADAM || kind == OPTIMIZER_FTRL ? 2 : 1;
}

/* What every gradient is multiplied by. A norm that overflowed gives NaN, which drops the step. */
FORMULA float gradient_factor(optimizer_rule rule, const float *squares) {
    if (!squares)
        return rule.unscale;
    float norm = sqrtf(*squares) * rule.unscale, shrink = rule.longest_norm / (norm + 1e-6f);
    return !is_finite_float(norm) ? NAN : shrink < 1.0f ? shrink * rule.unscale : rule.unscale;
}

FORMULA float adam_update(optimizer_rule rule, float weight, float gradient, float *mean,
                          float *square) {
    float full = gradient * rule.to_full_batch;
    *mean += (full - *mean) * rule.mean_rate;
    *square += (full * gradient - *square) * rule.square_rate;
    return weight - rule.rate * *mean / (sqrtf(*square) * rule.root_correction + rule.epsilon);
}

FORMULA float adagrad_update(optimizer_rule rule, float weight, float gradient, float *sum) {
    *sum += gradient * gradient;
    return weight - rule.rate * gradient / (sqrtf(*sum) + rule.epsilon);
}

FORMULA float rmsprop_update(optimizer_rule rule, float weight, float gradient, float *square) {
    float full = gradient * rule.to_full_batch;
    *square += (full * gradient - *square) * rule.square_rate;
    return weight - rule.rate * full / (sqrtf(*square) + rule.epsilon);
}

FORMULA float ftrl_divisor(optimizer_rule rule, float root) {
    return rule.epsilon + root + rule.l2;
}

/* FTRL-Proximal (McMahan et al., 2013). `linear` is the paper's z times alpha. The rate, which is
 * alpha unless it follows a schedule, only sizes this step, so it cannot rescale the weights. */
FORMULA float ftrl_update(optimizer_rule rule, float weight, float gradient, float *linear,
                          float *sum) {
    float old_root = sqrtf(*sum);
    *sum += gradient * gradient;
    float root = sqrtf(*sum);
    *linear += rule.rate * gradient - (root - old_root) * weight;
    float excess = fabsf(*linear) - rule.l1;
    /* Dividing either way lets the CPU's loop vectorise. */
    float pull = excess <= 0.0f ? 0.0f : -copysignf(excess, *linear);
    return pull / ftrl_divisor(rule, root);
}

FORMULA float updated_weight(optimizer_kind kind, optimizer_rule rule, float weight, float gradient,
                             float *first, float *second) {
    if (kind == OPTIMIZER_FTRL)
        return ftrl_update(rule, weight, gradient, first, second);
    gradient += rule.l2 * weight;
    return kind == OPTIMIZER_ADAM      ? adam_update(rule, weight, gradient, first, second)
           : kind == OPTIMIZER_ADAGRAD ? adagrad_update(rule, weight, gradient, first)
           : kind == OPTIMIZER_RMSPROP ? rmsprop_update(rule, weight, gradient, first)
                                       : weight - rule.rate * gradient;
}

/* The floats of a weight, with its state and any lead. */
FORMULA uint32_t optimized_parts(optimizer_kind kind, bool averaged) {
    return 1 + optimizer_slots(kind) + (averaged ? 1 : 0);
}

/* Steps the weight at in[0], whose state is at in[width] and on, into the same places of `out`.
 * If it is `averaged`, in[0] is its average instead, and its lead over that follows the state.
 * `gradient` has been multiplied by the gradient_factor. Returns whether all that it wrote is
 * finite. */
FORMULA bool optimize_element(optimizer_kind kind, bool averaged, optimizer_rule rule,
                              const float *in, float gradient, float *out, size_t width) {
    size_t lead_at = (1 + optimizer_slots(kind)) * width;
    float first = optimizer_slots(kind) > 0 ? in[width] : 0.0f;
    float second = optimizer_slots(kind) > 1 ? in[2 * width] : 0.0f;
    float before = averaged ? in[0] + in[lead_at] : in[0];
    float weight = updated_weight(kind, rule, before, gradient, &first, &second);
    float kept = weight;
    if (averaged) {
        kept -= (weight - in[0]) * (1.0f - rule.average_rate);
        out[lead_at] = weight - kept;
    }
    out[0] = kept;
    if (optimizer_slots(kind) > 0)
        out[width] = first;
    if (optimizer_slots(kind) > 1)
        out[2 * width] = second;
    return (int)is_finite_float(kept) & (int)is_finite_float(first) & (int)is_finite_float(second);
}
