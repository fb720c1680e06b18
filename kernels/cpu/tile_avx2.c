/* AVX2 with FMA: 6 x 16 outputs in 12 of the 16 registers. */
#include <immintrin.h>

enum { LANES = 8 };
typedef __m256 vector;

static inline vector vector_load(const float *from) {
    return _mm256_loadu_ps(from);
}

static inline void vector_store(float *to, vector v) {
    _mm256_storeu_ps(to, v);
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

#include "kernels/cpu/tile_template.h"

DEFINE_TILES(1)

const tile_set avx2_tiles = {1, {TILES(1)}};
