/* Pairs of bf16 with AVX512_BF16. The instruction adds the upper halves' product and then the lower
 * halves', rounding after each, so it continues the same chain as the tile of floats. */
#include "kernels/cpu/sets/vector_avx512.h"

#include "base/random.h"

static inline vector add_pairs(vector left, vector right, vector sums) {
    return _mm512_dpbf16_ps(sums, (__m512bh)left, (__m512bh)right);
}

#define ADD_WORDS add_pairs
#include "kernels/cpu/templates/tile.h"

DEFINE_TILES(1)
DEFINE_TILES(2)
DEFINE_TILES(3)
DEFINE_TILES(4)

/* The conversion takes subnormal floats for zeros, as the product does. But the largest of them
 * round up to a normal one. */
static vector with_subnormals_rounded(vector x) {
    __m512i bits = (__m512i)x;
    __mmask16 subnormal = _mm512_testn_epi32_mask(bits, _mm512_set1_epi32(0x7f800000));
    return (vector)_mm512_mask_add_epi32(bits, subnormal, bits, _mm512_set1_epi32(0x8000));
}

/* Both vectors' floats in order, as 32 bf16. */
static __m512i halves_of(vector low, vector high) {
    return (__m512i)_mm512_cvtne2ps_pbh(with_subnormals_rounded(high),
                                        with_subnormals_rounded(low));
}

static vector load_padded(const float *from, size_t count, float padding) {
    return _mm512_mask_loadu_ps(vector_repeat(padding), (__mmask16)((1U << count) - 1), from);
}

static void pair_along(const float *line, size_t k, float padding, float *out) {
    for (; k >= 2 * (size_t)LANES;
         k -= 2 * (size_t)LANES, line += 2 * (size_t)LANES, out += LANES) {
        __m512i halves = halves_of(vector_load(line), vector_load(line + LANES));
        vector_store(out, (vector)_mm512_rol_epi32(halves, 16));
    }
    size_t low = size_min(k, LANES);
    __m512i halves =
        halves_of(load_padded(line, low, padding), load_padded(line + low, k - low, padding));
    vector_store_some(out, (vector)_mm512_rol_epi32(halves, 16), divide_up(k, 2));
}

static vector pairs_of(vector first, vector second) {
    __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m512i order = _mm512_add_epi32(_mm512_slli_epi32(lanes, 16),
                                     _mm512_add_epi32(lanes, _mm512_set1_epi32(LANES)));
    return (vector)_mm512_permutexvar_epi16(order, halves_of(first, second));
}

static void pair_across(const float *first, const float *second, size_t count, float padding,
                        float *out, size_t panel_stride) {
    size_t at = 0;
    for (; second && at + LANES <= count; at += LANES, out += panel_stride)
        vector_store(out, pairs_of(vector_load(first + at), vector_load(second + at)));
    for (; at < count; at += LANES, out += panel_stride) {
        size_t some = size_min(count - at, LANES);
        vector lower = second ? vector_load_some(second + at, some) : vector_repeat(padding);
        vector_store_some(out, pairs_of(vector_load_some(first + at, some), lower), some);
    }
}

const tile_set avx512_bf16_tiles = {WORDS_OF_PAIRS, 4,
                                    .run = {TILES(1), TILES(2), TILES(3), TILES(4)},
                                    .pair_along = pair_along, .pair_across = pair_across};

static vector upper_halves(vector words, unsigned shift) {
    __m512i moved = _mm512_slli_epi32((__m512i)words, shift);
    return (vector)_mm512_and_si512(moved, _mm512_set1_epi32(-0x10000));
}

static vector random_pairs(uint64_t seed) {
    float values[2 * LANES];
    for (uint64_t i = 0; i < COUNT_OF(values); i++)
        values[i] = hash_uniform(seed, i) - 0.5f;
    return pairs_of(vector_load(values), vector_load(values + LANES));
}

bool avx512_bf16_keeps_the_bits(void) {
    vector paired = vector_repeat(0.1f), chained = paired;
    for (uint64_t k = 0; k < 256; k++) {
        vector left = random_pairs(2 * k), right = random_pairs(2 * k + 1);
        paired = add_pairs(left, right, paired);
        for (unsigned shift = 0; shift <= 16; shift += 16)
            chained =
                vector_multiply_add(upper_halves(left, shift), upper_halves(right, shift), chained);
    }
    return _mm512_cmpneq_epi32_mask((__m512i)paired, (__m512i)chained) == 0;
}
