/* Bytes with AVX-512 VNNI. */
#include "kernels/cpu/sets/vector_avx512.h"

/* Given the intrinsic, GCC 12 keeps half of the sums on the stack. */
static inline vector add_bytes(vector left, vector right, vector sums) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(right));
    return sums;
}

#define ADD_WORDS add_bytes
#define BYTE_OFFSET 0
#include "kernels/cpu/templates/tile.h"

DEFINE_TILES(1)
DEFINE_TILES(2)
DEFINE_TILES(3)
DEFINE_TILES(4)

const tile_set avx512_int8_tiles = {WORDS_OF_BYTES, 4,
                                    .run = {TILES(1), TILES(2), TILES(3), TILES(4)}};
