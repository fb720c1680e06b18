/* The element-wise arithmetic. Both back ends compile this file, so they cannot drift apart. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define FORMULA static inline __host__ __device__
#else
#define FORMULA static inline
#endif

FORMULA bool is_finite_float(float x) {
    return fabsf(x) <= FLT_MAX;
}

typedef enum { ACTIVATION_NONE, ACTIVATION_RELU } activation_kind;

/* NaN passes through ReLU, so that it is caught at the end rather than hidden. */
FORMULA float activate(activation_kind kind, float x) {
    return kind == ACTIVATION_RELU && x < 0.0f ? 0.0f : x;
}

typedef enum {
    MAP_RELU_GRADIENT, /* a: the gradient of ReLU's output; b: that output */
} map_kind;

FORMULA float map_element(map_kind kind, float a, float b) {
    return kind == MAP_RELU_GRADIENT && b <= 0.0f ? 0.0f : a;
}

FORMULA float sigmoid(float logit) {
    float small = expf(-fabsf(logit));
    return (logit >= 0.0f ? 1.0f : small) / (1.0f + small);
}

FORMULA float logloss_gradient(float logit, float label, float weight, float scale) {
    return (sigmoid(logit) - label) * weight * scale;
}

typedef enum { OPTIMIZER_ADAM, OPTIMIZER_ADAGRAD } optimizer_kind;

/* An optimizer's constants for one step. Adam's include that step's bias corrections. */
typedef struct {
    optimizer_kind kind;
    float rate, epsilon;
    float mean_rate, square_rate; /* Adam: 1 - beta1 and 1 - beta2 */
    float root_correction;        /* Adam: 1 / sqrt(1 - beta2^step) */
} optimizer_rule;

enum { MOST_OPTIMIZER_SLOTS = 2 };

/* How many floats of state each weight has. */
FORMULA uint32_t optimizer_slots(optimizer_kind kind) {
    return kind == OPTIMIZER_ADAM ? 2 : 1;
}

FORMULA float adam_update(optimizer_rule rule, float weight, float gradient, float *mean,
                          float *square) {
    *mean += (gradient - *mean) * rule.mean_rate;
    *square += (gradient * gradient - *square) * rule.square_rate;
    return weight - rule.rate * *mean / (sqrtf(*square) * rule.root_correction + rule.epsilon);
}

FORMULA float adagrad_update(optimizer_rule rule, float weight, float gradient, float *sum) {
    *sum += gradient * gradient;
    return weight - rule.rate * gradient / (sqrtf(*sum) + rule.epsilon);
}

/* Steps the weight at in[0], whose state is at in[width] and on, into the same places of `out`.
 * Returns whether all that it wrote is finite. */
FORMULA bool optimize_element(optimizer_kind kind, optimizer_rule rule, const float *in,
                              float gradient, float *out, size_t width) {
    float first = in[width];
    float second = kind == OPTIMIZER_ADAM ? in[2 * width] : 0.0f;
    float weight = kind == OPTIMIZER_ADAM ? adam_update(rule, in[0], gradient, &first, &second)
                                          : adagrad_update(rule, in[0], gradient, &first);
    out[0] = weight;
    out[width] = first;
    if (kind == OPTIMIZER_ADAM)
        out[2 * width] = second;
    return (int)is_finite_float(weight) & (int)is_finite_float(first) &
           (int)is_finite_float(second);
}
