/* AVX-512. The functions are as in vector_portable.h. */
#pragma once

#include <immintrin.h>

enum { LANES = 16 };
typedef __m512 vector;

static inline vector vector_load(const float *from) {
    return _mm512_loadu_ps(from);
}

static inline void vector_store(float *to, vector v) {
    _mm512_storeu_ps(to, v);
}

static inline vector vector_load_some(const float *from, size_t count) {
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
}

static inline void vector_store_some(float *to, vector v, size_t count) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), v);
}

static inline vector vector_repeat(float x) {
    return _mm512_set1_ps(x);
}

static inline vector vector_multiply_add(vector a, vector b, vector sum) {
    return _mm512_fmadd_ps(a, b, sum);
}

/* Of a NaN and a number, the instruction returns its second operand. */
static inline vector vector_relu(vector v) {
    return _mm512_max_ps(_mm512_setzero_ps(), v);
}

static inline vector vector_clamp(vector v, float bound) {
    return _mm512_min_ps(vector_repeat(bound), _mm512_max_ps(vector_repeat(-bound), v));
}

static inline void vector_zip(vector a, vector b, vector out[2]) {
    __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    out[0] = _mm512_permutex2var_ps(a, low, b);
    out[1] = _mm512_permutex2var_ps(a, _mm512_add_epi32(low, _mm512_set1_epi32(LANES / 2)), b);
}
