/* Any processor: the compiler's own vectors of four, with a separate multiply and add. */
#pragma once

#include <stdint.h>
#include <string.h>

enum { LANES = 4 };
typedef float vector __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t integers __attribute__((vector_size(sizeof(vector))));

static inline vector vector_load(const float *from) {
    vector v;
    memcpy(&v, from, sizeof v);
    return v;
}

static inline void vector_store(float *to, vector v) {
    memcpy(to, &v, sizeof v);
}

/* From 1 to LANES - 1 lanes. The others are zeros, and their memory is not touched. */
static inline vector vector_load_some(const float *from, size_t count) {
    return (vector){from[0], count > 1 ? from[1] : 0.0f, count > 2 ? from[2] : 0.0f, 0.0f};
}

static inline void vector_store_some(float *to, vector v, size_t count) {
    to[0] = v[0];
    if (count > 1)
        to[1] = v[1];
    if (count > 2)
        to[2] = v[2];
}

static inline vector vector_repeat(float x) {
    return (vector){x, x, x, x};
}

static inline vector vector_multiply_add(vector a, vector b, vector sum) {
    return sum + a * b;
}

static inline vector vector_relu(vector v) {
    return (vector)((integers)v & ~(v < vector_repeat(0.0f)));
}

/* To within `bound` of 0. NaN stays NaN. */
static inline vector vector_clamp(vector v, float bound) {
    integers low = v<vector_repeat(-bound), high = v> vector_repeat(bound);
    return (vector)(((integers)v & ~(low | high)) | ((integers)vector_repeat(-bound) & low) |
                    ((integers)vector_repeat(bound) & high));
}

/* Takes lanes from `a` and `b` in turn: their first halves, and then their second. */
static inline void vector_zip(vector a, vector b, vector out[2]) {
    out[0] = (vector){a[0], b[0], a[1], b[1]};
    out[1] = (vector){a[2], b[2], a[3], b[3]};
}
