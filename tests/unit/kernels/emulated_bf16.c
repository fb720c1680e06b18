/* The tile for AVX512_BF16, with its one instruction spelt out as Intel's manual gives it, so that
 * everything around that runs on processors that lack it. */
#include <immintrin.h>

static inline __m512 emulated_dot(__m512 sums, __m512i left, __m512i right) {
    __m512i upper = _mm512_set1_epi32(-0x10000);
    sums = _mm512_fmadd_ps((__m512)(left & upper), (__m512)(right & upper), sums);
    return _mm512_fmadd_ps((__m512)_mm512_slli_epi32(left, 16),
                           (__m512)_mm512_slli_epi32(right, 16), sums);
}

/* NOLINTBEGIN */
#define _mm512_dpbf16_ps(sums, left, right) emulated_dot(sums, (__m512i)(left), (__m512i)(right))
#define avx512_bf16_tiles emulated_bf16_tiles
#define avx512_bf16_keeps_the_bits emulated_bf16_keeps_the_bits
#include "kernels/cpu/sets/tile_avx512_bf16.c"
/* NOLINTEND */
