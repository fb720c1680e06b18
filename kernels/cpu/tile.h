/* The tile: the block of a product that stays in registers while k runs.
 *
 * A packed right side is a row of panels. A panel holds PANEL columns for every k, one cache line
 * per k, and the last is padded with zeros. The layout is the same for every instruction set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { PANEL = 16, TILE_ROWS = 6, MOST_TILE_PANELS = 4 };

typedef struct {
    const float *a;
    size_t a_row_step, a_depth_step;
    const float *b;
    size_t panel_stride;
    size_t depth;
    const float *start; /* NULL for zeros */
    size_t start_stride;
    float *out;
    size_t out_stride;
    bool relu;
} tile_args;

typedef void tile_function(const tile_args *tile);

typedef struct {
    size_t panels;                                   /* in the widest tile */
    tile_function *run[MOST_TILE_PANELS][TILE_ROWS]; /* by panels - 1 and rows - 1 */
} tile_set;

extern const tile_set portable_tiles, avx2_tiles, avx512_tiles;
