/* Floats with AVX2: 6 x 16 outputs in 12 of the 16 registers. */
#include "kernels/cpu/sets/vector_avx2.h"

#include "kernels/cpu/templates/tile.h"

DEFINE_TILES(1)

const tile_set avx2_tiles = {WORDS_OF_FLOATS, 1, .run = {TILES(1)}, .column = avx2_column};
