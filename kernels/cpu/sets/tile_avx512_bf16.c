/* Pairs of bf16 with AVX512_BF16. The instruction adds the upper halves' product and then the lower
 * halves', rounding after each, so it continues the same chain as the tile of floats. */
#include "kernels/cpu/sets/vector_avx512.h"

#include "base/random.h"
#include "kernels/formulas/precision.h"

static inline vector add_pairs(vector left, vector right, vector sums) {
    return _mm512_dpbf16_ps(sums, (__m512bh)left, (__m512bh)right);
}

#define ADD_WORDS add_pairs
#include "kernels/cpu/templates/tile.h"

DEFINE_TILES(1)
DEFINE_TILES(2)
DEFINE_TILES(3)
DEFINE_TILES(4)

const tile_set avx512_bf16_tiles = {WORDS_OF_PAIRS, 4,
                                    .run = {TILES(1), TILES(2), TILES(3), TILES(4)}};

static vector upper_halves(vector words, unsigned shift) {
    __m512i moved = _mm512_slli_epi32((__m512i)words, shift);
    return (vector)_mm512_and_si512(moved, _mm512_set1_epi32(-0x10000));
}

static vector random_pairs(uint64_t seed) {
    float words[LANES];
    for (uint64_t i = 0; i < LANES; i++)
        words[i] = pair_of_bf16(hash_uniform(seed, 2 * i) - 0.5f, hash_uniform(seed, 2 * i + 1));
    return vector_load(words);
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
