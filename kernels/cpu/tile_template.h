/* The one product tile. A file defines `vector`, LANES and the five vector_ functions for its
 * instruction set, includes this, and lists TILES(n) for each width that fits its registers. */
#pragma once

#include "kernels/cpu/tile.h"

enum { PANEL_VECTORS = PANEL / LANES, MOST_VECTORS = 4 };

#define UNROLLED _Pragma("GCC unroll 8")

/* `rows` and `vectors` are constants once inlined, so the loops unroll and `sums` is registers. */
static inline __attribute__((always_inline)) void run_tile(const tile_args *tile, size_t rows,
                                                           size_t vectors) {
    const tile_args t = *tile;
    vector sums[TILE_ROWS][MOST_VECTORS];
    UNROLLED for (size_t r = 0; r < rows; r++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[r][v] = t.start ? vector_load(t.start + r * t.start_stride + v * LANES)
                                 : vector_repeat(0.0f);
        }
    }
    const float *a = t.a, *b = t.b;
    /* Fewer loop instructions count when another thread shares the core's front end. */
#pragma GCC unroll 4
    for (size_t k = 0; k < t.depth; k++, a += t.a_depth_step, b += PANEL) {
        vector right[MOST_VECTORS];
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            right[v] =
                vector_load(b + v / PANEL_VECTORS * t.panel_stride + v % PANEL_VECTORS * LANES);
        }
        UNROLLED for (size_t r = 0; r < rows; r++) {
            vector left = vector_repeat(a[r * t.a_row_step]);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[r][v] = vector_multiply_add(left, right[v], sums[r][v]);
            }
        }
    }
    UNROLLED for (size_t r = 0; r < rows; r++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            vector_store(t.out + r * t.out_stride + v * LANES,
                         t.relu ? vector_relu(sums[r][v]) : sums[r][v]);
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
