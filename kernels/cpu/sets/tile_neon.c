/* Floats with NEON: 6 x 16 outputs in 24 of the 32 registers. */
#include "kernels/cpu/sets/vector_portable.h"

#include <arm_neon.h>

/* The compiler's own vectors are NEON's here; only the fused multiply-add has to be asked for. */
static inline vector add_floats(vector left, vector right, vector sums) {
    return vfmaq_f32(sums, left, right);
}

#define ADD_WORDS add_floats

#include "kernels/cpu/templates/tile.h"

DEFINE_TILES(1)

const tile_set neon_tiles = {WORDS_OF_FLOATS, 1, .run = {TILES(1)}};
