/* Floats on any processor. */
#include "kernels/cpu/sets/vector_portable.h"

#include "kernels/cpu/templates/tile.h"

DEFINE_TILES(1)

const tile_set portable_tiles = {WORDS_OF_FLOATS, 1, .run = {TILES(1)}};
