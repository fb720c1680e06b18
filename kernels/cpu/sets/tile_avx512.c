/* Floats with AVX-512: up to 6 x 64 outputs in 24 of the 32 registers. */
#include "kernels/cpu/sets/vector_avx512.h"

#include "kernels/cpu/templates/tile.h"

DEFINE_TILES(1)
DEFINE_TILES(2)
DEFINE_TILES(3)
DEFINE_TILES(4)

const tile_set avx512_tiles = {WORDS_OF_FLOATS, 4, .run = {TILES(1), TILES(2), TILES(3), TILES(4)},
                               .column = avx2_column};
