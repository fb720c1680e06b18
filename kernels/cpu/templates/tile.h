/* The one product tile. A file includes the vectors of its instruction set and then this, and lists
 * TILES(n) for each width that fits its registers.
 *
 * For other words than floats it first defines ADD_WORDS(left, right, sums). For bytes, whose sums
 * are integers, it also defines BYTE_OFFSET: what that takes off each byte of the left side. */
#pragma once

#include "kernels/cpu/loops.h"
#include "kernels/cpu/tile.h"

enum { PANEL_VECTORS = PANEL / LANES, MOST_VECTORS = 4 };

#define UNROLLED _Pragma("GCC unroll 8")

#ifndef ADD_WORDS
#define ADD_WORDS vector_multiply_add
#endif

ALWAYS_INLINE vector load_right(const tile_args *t, const float *line, size_t v) {
    return vector_load(line + v / PANEL_VECTORS * t->panel_stride + v % PANEL_VECTORS * LANES);
}

ALWAYS_INLINE vector load_start(const tile_args *t, size_t r, size_t v) {
    return t->start ? vector_load(t->start + r * t->start_stride + v * LANES) : vector_repeat(0.0f);
}

#ifdef BYTE_OFFSET

typedef int32_t sum_vector __attribute__((vector_size(sizeof(vector))));

ALWAYS_INLINE float left_header(const tile_args *t, size_t r, size_t word) {
    return (t->a - BYTE_HEADER)[r * t->a_row_step + word];
}

ALWAYS_INLINE vector right_header(const tile_args *t, size_t v, size_t line) {
    return load_right(t, t->b - (BYTE_HEADER - line) * PANEL, v);
}

ALWAYS_INLINE vector first_sums(const tile_args *t, size_t r, size_t v) {
    int32_t zero = (int32_t)bits_of_float(left_header(t, r, HEADER_INTEGER));
    return (vector)((sum_vector)right_header(t, v, HEADER_INTEGER) * (BYTE_OFFSET - zero));
}

/* The sums are exact, and nothing is fused here, so all instruction sets agree. */
ALWAYS_INLINE vector result_of(const tile_args *t, size_t r, size_t v, vector sums) {
    vector whole = __builtin_convertvector((sum_vector)sums, vector);
    return whole * right_header(t, v, HEADER_STEP) * left_header(t, r, HEADER_STEP) +
           load_start(t, r, v);
}

#else

#define first_sums load_start
#define result_of(t, r, v, sums) (sums)

#endif

ALWAYS_INLINE void add_word(const tile_args *t, const float *a, const float *b, size_t rows,
                            size_t vectors, vector sums[TILE_ROWS][MOST_VECTORS]) {
    vector right[MOST_VECTORS];
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        right[v] = load_right(t, b, v);
    }
    UNROLLED for (size_t r = 0; r < rows; r++) {
        vector left = vector_repeat(a[r * t->a_row_step]);
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[r][v] = ADD_WORDS(left, right[v], sums[r][v]);
        }
    }
}

/* `rows` and `vectors` are constants once inlined, so the loops unroll and `sums` is registers. */
ALWAYS_INLINE void run_tile(const tile_args *tile, size_t rows, size_t vectors) {
    const tile_args t = *tile;
    vector sums[TILE_ROWS][MOST_VECTORS];
    UNROLLED for (size_t r = 0; r < rows; r++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[r][v] = first_sums(&t, r, v);
            if (v % PANEL_VECTORS == 0)
                prefetch_far(t.out + r * t.out_stride + v * LANES);
        }
    }
    const float *a = t.a, *b = t.b;
    /* Fewer loop instructions count when another thread shares the core's front end. */
#pragma GCC unroll 4
    for (size_t k = 0; k < t.depth; k++, a += t.a_depth_step, b += PANEL) {
        prefetch_far(address_beyond(t.ahead, k * (CACHE_LINE / WORDS_PER_PREFETCH)));
        add_word(&t, a, b, rows, vectors, sums);
    }
    UNROLLED for (size_t r = 0; r < rows; r++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            vector result = result_of(&t, r, v, sums[r][v]);
            vector_store(t.out + r * t.out_stride + v * LANES,
                         t.relu ? vector_relu(result) : result);
        }
    }
}

#define DEFINE_TILE(rows, panels)                                                                  \
    static void tile_##rows##_##panels(const tile_args *tile) {                                    \
        run_tile(tile, (rows), (size_t)(panels)*PANEL_VECTORS);                                    \
    }

#define DEFINE_TILES(panels)                                                                       \
    DEFINE_TILE(1, panels)                                                                         \
    DEFINE_TILE(2, panels)                                                                         \
    DEFINE_TILE(3, panels)                                                                         \
    DEFINE_TILE(4, panels)                                                                         \
    DEFINE_TILE(5, panels)                                                                         \
    DEFINE_TILE(6, panels)

#define TILES(panels)                                                                              \
    {                                                                                              \
        tile_1_##panels, tile_2_##panels, tile_3_##panels, tile_4_##panels, tile_5_##panels,       \
            tile_6_##panels                                                                        \
    }
