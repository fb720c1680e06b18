/* Activations, the loss, and the other formulas of one element. */
#pragma once

#include "base/random.h"
#include "kernels/formulas/normalization.h"
#include "kernels/formulas/precision.h"

typedef enum { ACTIVATION_NONE, ACTIVATION_RELU } activation_kind;

/* NaN passes through ReLU, so that it is caught at the end rather than hidden. */
FORMULA float activate(activation_kind kind, float x) {
    return kind == ACTIVATION_RELU && x < 0.0f ? 0.0f : x;
}

/* e^-|logit| cannot overflow. */
FORMULA float sigmoid(float logit) {
    float small = expf(-fabsf(logit));
    return (logit >= 0.0f ? 1.0f : small) / (1.0f + small);
}

#define MINUS_LOG2_E (-1.44269504f)
#define LARGEST_POWER 64.0f
#define WHOLE 0x1.8p23f /* adding it rounds to a whole number, and leaves that in the low bits */

/* Padé's fraction: for r within 1/2 of 0, 2^r is (even + odd) / (even - odd). */
#define PADE_EVEN(r) ((r) * (r) + 20.8136898f)
#define PADE_ODD(r) ((r) * ((r) * (r)*0.0577622650f + 7.21347520f))

/* Within 2e-7 of the sigmoid. It calls no library, so it vectorises and has the same bits
 * everywhere. With e^-logit = 2^n 2^r, one division serves both the fraction and the sigmoid. */
FORMULA float quick_sigmoid(float logit) {
    float power = logit * MINUS_LOG2_E;
    power = power < -LARGEST_POWER ? -LARGEST_POWER : power;
    power = power > LARGEST_POWER ? LARGEST_POWER : power;
    float n = power + WHOLE, r = power - (n - WHOLE);
    float above = PADE_EVEN(r) + PADE_ODD(r), below = PADE_EVEN(r) - PADE_ODD(r);
    return below / (below + float_of_bits(bits_of_float(above) + (bits_of_float(n) << 23)));
}

#define GATED(x, gate, slope) ((x) * ((gate) + (1.0f - (gate)) * (slope)))

FORMULA float dice(float x, float mean, float inverse, float slope) {
    float gate = quick_sigmoid((x - mean) * inverse);
    return GATED(x, gate, slope);
}

FORMULA float logloss_gradient(float logit, float label, float weight, float scale) {
    return (sigmoid(logit) - label) * weight * scale;
}

/* A standardised value is clamped to this, so that no stray one can throw a score far off. */
#define MOST_DEVIATIONS 4.0f

/* In units of two deviations, so that a number does not drown out the rows' small vectors. 0 for a
 * missing x, which is NaN, and while the values have never varied. */
FORMULA float standardized(float x, float mean, float deviation) {
    float z = (x - mean) / deviation;
    z = z < -MOST_DEVIATIONS ? -MOST_DEVIATIONS : z;
    z = z > MOST_DEVIATIONS ? MOST_DEVIATIONS : z;
    return ((int)(deviation > 0.0f) & (int)is_finite_float(z)) ? 0.5f * z : 0.0f;
}

/* Each kind lists the operands that it reads. `dy` is the gradient of the forward's output. */
typedef enum {
    MAP_ZERO,
    MAP_COPY,          /* a */
    MAP_NEGATE,        /* a */
    MAP_ADD,           /* a, b */
    MAP_SUBTRACT,      /* a, b */
    MAP_MULTIPLY,      /* a, b */
    MAP_MULTIPLY_ADD,  /* a, b, c: a b + c */
    MAP_RELU,          /* x */
    MAP_RELU_GRADIENT, /* dy, ReLU's output */
    MAP_DROPOUT,       /* x, or dy */
    MAP_STEP,          /* x: PReLU's gate */
    MAP_SIGMOID,       /* x: Dice's gate */
    /* A gated x passes by the share `gate`, and leaks by `slope` times the rest. */
    MAP_GATED,                /* x, gate, slope; or, for the gradient of x: dy, gate, slope */
    MAP_GATED_SLOPE_GRADIENT, /* x, gate, dy */
    MAP_GATED_LOGIT_GRADIENT, /* x, gate, slope, dy: of the number whose sigmoid is the gate */
    MAP_ROUND_BF16,           /* x */
    MAP_ROUND_FP16,           /* x */
    MAP_STANDARDIZE,          /* x, mean, deviation */
    MAP_INVERSE_DEVIATION,    /* variance */
    MAP_DICE, /* x, mean, inverse deviation, slope: normalize, MAP_SIGMOID and MAP_GATED in one */
    MAP_KIND_COUNT,
} map_kind;

FORMULA map_kind rounding_to(precision_kind precision) {
    return precision == PRECISION_BF16   ? MAP_ROUND_BF16
           : precision == PRECISION_FP16 ? MAP_ROUND_FP16
                                         : MAP_COPY;
}

enum { MAP_OPERANDS = 4 };

typedef struct {
    map_kind kind;
    /* Dropout: element 0 is at `first_position` of the random sequence `seed`. */
    float drop_rate;
    uint64_t seed, first_position;
} map_rule;

FORMULA float dropout(map_rule rule, uint64_t position, float x) {
    bool kept = hash_uniform(rule.seed, rule.first_position + position) >= rule.drop_rate;
    return x * (kept ? 1.0f / (1.0f - rule.drop_rate) : 0.0f);
}

/* `kind` is the rule's; it stands apart so that a caller can make it a constant. */
FORMULA float map_element(map_kind kind, map_rule rule, uint64_t position, float a, float b,
                          float c, float d) {
    switch (kind) {
    case MAP_COPY:
        return a;
    case MAP_NEGATE:
        return -a;
    case MAP_ADD:
        return a + b;
    case MAP_SUBTRACT:
        return a - b;
    case MAP_MULTIPLY:
        return a * b;
    case MAP_MULTIPLY_ADD:
        return a * b + c;
    case MAP_RELU:
        return activate(ACTIVATION_RELU, a);
    case MAP_RELU_GRADIENT:
        return b <= 0.0f ? 0.0f : a;
    case MAP_DROPOUT:
        return dropout(rule, position, a);
    case MAP_STEP:
        return a > 0.0f ? 1.0f : 0.0f;
    case MAP_SIGMOID:
        return quick_sigmoid(a);
    case MAP_GATED:
        return GATED(a, b, c);
    case MAP_GATED_SLOPE_GRADIENT:
        return a * (1.0f - b) * c;
    case MAP_GATED_LOGIT_GRADIENT:
        return a * (1.0f - c) * b * (1.0f - b) * d;
    case MAP_ROUND_BF16:
        return round_to_bf16(a);
    case MAP_ROUND_FP16:
        return round_to_fp16(a);
    case MAP_STANDARDIZE:
        return standardized(a, b, c);
    case MAP_INVERSE_DEVIATION:
        return inverse_deviation(a);
    case MAP_DICE:
        return dice(a, b, c, d);
    default:
        return 0.0f;
    }
}
