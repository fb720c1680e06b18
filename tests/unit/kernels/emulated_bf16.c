/* The tile for AVX512_BF16, with its two instructions spelt out as Intel's manual gives them, so
 * that everything around that runs on processors that lack it. */
#include "kernels/formulas/precision.h"

#include <immintrin.h>

static inline __m512 emulated_dot(__m512 sums, __m512i left, __m512i right) {
    __m512i upper = _mm512_set1_epi32(-0x10000);
    sums = _mm512_fmadd_ps((__m512)(left & upper), (__m512)(right & upper), sums);
    return _mm512_fmadd_ps((__m512)_mm512_slli_epi32(left, 16),
                           (__m512)_mm512_slli_epi32(right, 16), sums);
}

static __m512i emulated_rounding(__m512 high, __m512 low) {
    uint16_t halves[32];
    for (int i = 0; i < 32; i++) {
        float x = i < 16 ? low[i] : high[i - 16];
        x = isnan(x) ? NAN : fabsf(x) < 0x1p-126f ? copysignf(0.0f, x) : round_to_bf16(x);
        halves[i] = (uint16_t)(bits_of_float(x) >> 16);
    }
    return _mm512_loadu_si512(halves);
}

/* NOLINTBEGIN */
#define _mm512_cvtne2ps_pbh emulated_rounding
#define _mm512_dpbf16_ps(sums, left, right) emulated_dot(sums, (__m512i)(left), (__m512i)(right))
#define avx512_bf16_tiles emulated_bf16_tiles
#define avx512_bf16_keeps_the_bits emulated_bf16_keeps_the_bits
#include "kernels/cpu/sets/tile_avx512_bf16.c"
/* NOLINTEND */
