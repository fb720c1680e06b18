/* Bytes on any processor. This is slower than floats. */
#include "kernels/cpu/sets/vector_portable.h"

/* Each lane of `left` is the same word. */
static inline vector add_bytes(vector left, vector right, vector sums) {
    integers a = (integers)left, b = (integers)right, total = (integers)sums;
    for (int shift = 0; shift < 32; shift += 8)
        total += (a >> shift & 0xff) * (((b >> shift & 0xff) ^ 0x80) - 0x80);
    return (vector)total;
}

#define ADD_WORDS add_bytes
#define BYTE_OFFSET 0
#include "kernels/cpu/templates/tile.h"

DEFINE_TILES(1)

const tile_set portable_int8_tiles = {WORDS_OF_BYTES, 1, .run = {TILES(1)}};
