/* The tile: the block of a product that stays in registers while k runs.
 *
 * Both sides are made of words of 32 bits, each a float, two bf16 or four bytes that follow one
 * another along k. They are passed as floats whatever they hold.
 *
 * A packed right side is a row of panels. A panel holds PANEL columns for every word, one cache
 * line per word, and the last is padded with zeros. With bytes, a row of the left side and a panel
 * each begin with a header: BYTE_HEADER words, or lines of them. With bounded bytes, a panel also
 * ends with a line for each run of RUN_WORDS words, from which that run's sums start. */
#pragma once

#include "kernels/backend.h"

enum { PANEL = 16, TILE_ROWS = 6, MOST_TILE_PANELS = 4, WORDS_PER_PREFETCH = 4 };
enum { COLUMN_ROWS = 16, RUN_WORDS = 16 };

typedef enum {
    WORDS_OF_FLOATS,
    WORDS_OF_PAIRS,
    WORDS_OF_BYTES,
    WORDS_OF_BOUNDED_BYTES, /* so small that a run's sums fit in 16 bits */
} word_kind;

/* A value is (its byte - zero) * step. The left side's bytes are unsigned. The right side's are
 * signed and have no zero, so their sum stands in its place. */
enum { HEADER_STEP, HEADER_INTEGER, BYTE_HEADER };

/* Values with a sign go up to BYTE_LEVELS steps from their zero, which on the left is BYTE_ZERO. */
enum { BYTE_LEVELS = 127, BYTE_ZERO = 128 };

/* Below this, a factor could overflow. A line with no larger value counts as zeros. */
#define LEAST_BYTE_VALUE 0x1p-100f

/* A line's largest value, without its sign, becomes so many steps. A NaN counts as the largest. */
typedef struct {
    float largest;
    int levels;
} byte_grid;

typedef struct {
    const float *a; /* this and `b` point past any header */
    size_t a_row_step, a_depth_step;
    const float *b;
    size_t panel_stride;
    size_t depth;       /* in words */
    const char *ahead;  /* lines to prefetch; they need not exist */
    const float *start; /* NULL for zeros */
    size_t start_stride;
    float *out;
    size_t out_stride;
    bool relu;
} tile_args;

typedef void tile_function(const tile_args *tile);

typedef struct {
    word_kind words;
    size_t panels;                                   /* in the widest tile */
    tile_function *run[MOST_TILE_PANELS][TILE_ROWS]; /* by panels - 1 and rows - 1 */

    /* Optional: a tile of one column and up to COLUMN_ROWS rows, whose `a_depth_step` is 1. */
    void (*column)(const tile_args *tile, size_t rows);

    /* For WORDS_OF_PAIRS. Along a line of `k` floats, neighbours make a word. Across two lines, the
     * floats of one place do, and each PANEL words go `panel_stride` further on in `out`. `padding`
     * stands for the last float's partner, or for a `second` that is NULL. */
    void (*pair_along)(const float *line, size_t k, float padding, float *out);
    void (*pair_across)(const float *first, const float *second, size_t count, float padding,
                        float *out, size_t panel_stride);

    /* For WORDS_OF_BOUNDED_BYTES, on the finest grids on which no run's sums can overflow. Row r of
     * `a` goes to row r of `out`, header first. Its zero is always BYTE_ZERO, and is not written.
     */
    void (*quantize_left)(const matrix *a, size_t begin, size_t end, float *out, size_t out_stride);
    byte_grid (*right_grid)(const float *column, size_t k);
    void (*add_run_starts)(float *words, size_t depth); /* after a panel's words */
} tile_set;

static inline bool words_are_bytes(word_kind words) {
    return words >= WORDS_OF_BYTES;
}

static inline size_t header_words(word_kind words) {
    return words_are_bytes(words) ? BYTE_HEADER : 0;
}

static inline size_t word_count(word_kind words, size_t k) {
    return words == WORDS_OF_FLOATS ? k : words == WORDS_OF_PAIRS ? (k + 1) / 2 : (k + 3) / 4;
}

extern const tile_set portable_tiles, avx2_tiles, avx512_tiles, neon_tiles, avx512_bf16_tiles;
extern const tile_set portable_int8_tiles, avx2_int8_tiles, avx512_int8_tiles, neon_int8_tiles;

void avx2_column(const tile_args *t, size_t count);

/* Whether this processor's instruction rounds as its manual says, which repeatability needs. */
bool avx512_bf16_keeps_the_bits(void);
