/* AVX-512: up to 6 x 64 outputs in 24 of the 32 registers. */
#include <immintrin.h>

enum { LANES = 16 };
typedef __m512 vector;

static inline vector vector_load(const float *from) {
    return _mm512_loadu_ps(from);
}

static inline void vector_store(float *to, vector v) {
    _mm512_storeu_ps(to, v);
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

#include "kernels/cpu/tile_template.h"

DEFINE_TILES(1)
DEFINE_TILES(2)
DEFINE_TILES(3)
DEFINE_TILES(4)

const tile_set avx512_tiles = {4, {TILES(1), TILES(2), TILES(3), TILES(4)}};
