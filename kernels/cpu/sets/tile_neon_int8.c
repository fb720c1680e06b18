/* Bytes with the dot product of Armv8.2. Its bytes are signed, so 128 is taken off the left. */
#include "kernels/cpu/sets/vector_portable.h"

#include <arm_neon.h>

static inline vector add_bytes(vector left, vector right, vector sums) {
    int8x16_t shifted = veorq_s8((int8x16_t)left, vdupq_n_s8(INT8_MIN));
    return (vector)vdotq_s32((int32x4_t)sums, shifted, (int8x16_t)right);
}

#define ADD_WORDS add_bytes
#define BYTE_OFFSET 128
#include "kernels/cpu/templates/tile.h"

DEFINE_TILES(1)

const tile_set neon_int8_tiles = {WORDS_OF_BYTES, 1, .run = {TILES(1)}};
