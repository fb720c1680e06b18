/* Bytes with AVX2. Its instruction adds two products in 16 bits and saturates, so the weights
 * keep to 7 bits: 2 x 255 x 63 fits. */
#include "kernels/cpu/sets/vector_avx2.h"

static inline vector add_bytes(vector left, vector right, vector sums) {
    __m256i pairs = _mm256_maddubs_epi16((__m256i)left, (__m256i)right);
    return (vector)_mm256_add_epi32((__m256i)sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

#define ADD_WORDS add_bytes
#define BYTE_OFFSET 0
#include "kernels/cpu/templates/tile.h"

DEFINE_TILES(1)

const tile_set avx2_int8_tiles = {WORDS_OF_NARROW_BYTES, 1, .run = {TILES(1)}};
