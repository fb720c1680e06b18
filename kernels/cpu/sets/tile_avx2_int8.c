/* Bytes with AVX2. Its instruction leaves sums of 16 bits, and widening each would cost as much as
 * multiplying. So the sums stay in 16 bits for a whole run of words, and the factors are scaled so
 * that they cannot overflow there. */
#include "kernels/cpu/sets/bytes_avx2.h"

enum { VECTORS = PANEL / LANES };

/* Given the intrinsics, GCC 12 regroups the additions, and runs out of registers. */
static inline integers add_bytes(integers left, integers right, integers sums) {
    integers products;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
            : "+x"(sums), "=&x"(products)
            : "x"(left), "x"(right));
    return sums;
}

typedef integers tile_sums[TILE_ROWS][VECTORS];

#define EACH_SUM(r, v, rows)                                                                       \
    UNROLLED for (size_t r = 0; (r) < (rows); (r)++)                                               \
        UNROLLED for (size_t v = 0; (v) < VECTORS; (v)++)

ALWAYS_INLINE void add_word(const tile_args *t, size_t k, size_t rows, tile_sums sums) {
    EACH_SUM(r, v, rows) {
        integers left = (integers)vector_repeat(t->a[r * t->a_row_step + k]);
        sums[r][v] = add_bytes(left, load_line(t->b + k * PANEL, v), sums[r][v]);
    }
}

ALWAYS_INLINE void add_run(const tile_args *t, size_t run, size_t rows, tile_sums totals) {
    tile_sums sums;
    EACH_SUM(r, v, rows) {
        sums[r][v] = load_line(t->b + (t->depth + run) * PANEL, v);
    }
    size_t k = run * RUN_WORDS, end = size_min(k + RUN_WORDS, t->depth);
    for (; k + WORDS_PER_PREFETCH <= end; k += WORDS_PER_PREFETCH) {
        prefetch_far(address_beyond(t->ahead, k * (CACHE_LINE / WORDS_PER_PREFETCH)));
        UNROLLED for (size_t i = 0; i < WORDS_PER_PREFETCH; i++) {
            add_word(t, k + i, rows, sums);
        }
    }
    for (; k < end; k++)
        add_word(t, k, rows, sums);
    EACH_SUM(r, v, rows) {
        integers wide = _mm256_madd_epi16(sums[r][v], _mm256_set1_epi16(1));
        totals[r][v] = run > 0 ? _mm256_add_epi32(totals[r][v], wide) : wide;
    }
}

ALWAYS_INLINE void run_tile(const tile_args *tile, size_t rows) {
    const tile_args t = *tile;
    const float *left_steps = t.a - BYTE_HEADER + HEADER_STEP;
    const float *right_steps = t.b - (size_t)(BYTE_HEADER - HEADER_STEP) * PANEL;
    tile_sums totals;
    UNROLLED for (size_t r = 0; r < rows; r++) {
        prefetch_far(t.out + r * t.out_stride);
    }
    add_run(&t, 0, rows, totals);
    for (size_t run = 1; run * RUN_WORDS < t.depth; run++)
        add_run(&t, run, rows, totals);
    EACH_SUM(r, v, rows) {
        vector result = _mm256_cvtepi32_ps(totals[r][v]) * vector_load(right_steps + v * LANES) *
                        left_steps[r * t.a_row_step];
        if (t.start)
            result += vector_load(t.start + r * t.start_stride + v * LANES);
        vector_store(t.out + r * t.out_stride + v * LANES, t.relu ? vector_relu(result) : result);
    }
}

#define DEFINE_TILE(rows)                                                                          \
    static void tile_##rows(const tile_args *tile) {                                               \
        run_tile(tile, rows);                                                                      \
    }

DEFINE_TILE(1)
DEFINE_TILE(2)
DEFINE_TILE(3)
DEFINE_TILE(4)
DEFINE_TILE(5)
DEFINE_TILE(6)

const tile_set avx2_int8_tiles = {WORDS_OF_BOUNDED_BYTES,
                                  1,
                                  .run = {{tile_1, tile_2, tile_3, tile_4, tile_5, tile_6}},
                                  .quantize_left = quantize_left,
                                  .right_grid = right_grid,
                                  .add_run_starts = add_run_starts};
