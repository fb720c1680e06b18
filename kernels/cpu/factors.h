/* What both sides of a product need to become words. */
#pragma once

#include "kernels/cpu/operations.h"

/* An odd k is padded with these. Their product is -0, and adding that changes no float. */
#define LEFT_PADDING 0.0f
#define RIGHT_PADDING (-0.0f)

typedef struct {
    float step, factor; /* each is 1 over the other */
} byte_scale;

/* So that `largest` becomes `levels`. If that is not finite, the step is NaN. */
byte_scale byte_scale_for(float largest, int levels);

/* The second of the two lines of `m` that make a word, if there is one. */
static inline const float *second_line(const matrix *m, size_t lines, size_t word) {
    return 2 * word + 1 < lines ? m->data + (2 * word + 1) * m->stride : NULL;
}

/* The product's left side as words of that kind, in its scratch unless they are that already. The
 * result's columns count words, and its data points past the first header. */
matrix left_side_as(stream *s, const gemm_args *g, word_kind words);
