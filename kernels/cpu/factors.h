/* What both sides of a product need to become words. */
#pragma once

#include "kernels/cpu/operations.h"

/* An odd k is padded with these. Their product is -0, and adding that changes no float. */
#define LEFT_PADDING 0.0f
#define RIGHT_PADDING (-0.0f)

/* The pairs of `k` floats in a line. */
void pair_along(const loop_set *loops, const float *line, size_t k, float padding, float *out);

/* One word's pairs for `count` neighbouring lines, where k runs down `k` rows of `data`. */
void pair_across(const loop_set *loops, const float *data, size_t stride, size_t k, size_t word,
                 size_t count, float padding, float *out);

typedef struct {
    float step, factor; /* each is 1 over the other */
} byte_scale;

/* So that `largest` becomes `levels`. If that is not finite, the step is NaN. */
byte_scale byte_scale_for(float largest, int levels);

/* The product's left side as words of that kind, in its scratch unless they are that already. The
 * result's columns count words, and its data points past the first header. */
matrix left_side_as(stream *s, const gemm_args *g, word_kind words);
