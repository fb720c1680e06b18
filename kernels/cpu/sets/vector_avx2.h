/* AVX2 with FMA. The functions are as in vector_portable.h. */
#pragma once

#include <immintrin.h>

enum { LANES = 8 };
typedef __m256 vector;

static inline vector vector_load(const float *from) {
    return _mm256_loadu_ps(from);
}

static inline void vector_store(float *to, vector v) {
    _mm256_storeu_ps(to, v);
}

static inline __m256i first_lanes(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

static inline vector vector_load_some(const float *from, size_t count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

/* A masked store is very slow on AMD's processors. */
static inline void vector_store_some(float *to, vector v, size_t count) {
    __m128 rest = count & 4 ? _mm256_extractf128_ps(v, 1) : _mm256_castps256_ps128(v);
    if (count & 4)
        _mm_storeu_ps(to, _mm256_castps256_ps128(v));
    if (count & 2)
        _mm_storeu_si64(to + (count & 4), _mm_castps_si128(rest));
    if (count & 1)
        _mm_store_ss(to + count - 1, count & 2 ? _mm_movehl_ps(rest, rest) : rest);
}

static inline vector vector_repeat(float x) {
    return _mm256_set1_ps(x);
}

static inline vector vector_multiply_add(vector a, vector b, vector sum) {
    return _mm256_fmadd_ps(a, b, sum);
}

/* Of a NaN and a number, the instruction returns its second operand. */
static inline vector vector_relu(vector v) {
    return _mm256_max_ps(_mm256_setzero_ps(), v);
}

static inline vector vector_clamp(vector v, float bound) {
    return _mm256_min_ps(vector_repeat(bound), _mm256_max_ps(vector_repeat(-bound), v));
}

static inline void vector_zip(vector a, vector b, vector out[2]) {
    vector low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    out[0] = _mm256_permute2f128_ps(low, high, 0x20);
    out[1] = _mm256_permute2f128_ps(low, high, 0x31);
}
