/* A product with one column, where a tile would waste all lanes but one. Here each lane is a row of
 * the left side, and runs the same chain as in a tile. */
#include "kernels/cpu/sets/vector_avx2.h"

#include "kernels/cpu/loops.h"
#include "kernels/cpu/tile.h"

enum { SQUARE = 4, CHAINS = COLUMN_ROWS / LANES };

/* Goes SQUARE words along LANES rows. */
ALWAYS_INLINE vector add_square(const float *const *rows, size_t k, const float *b, vector sums) {
    vector lines[SQUARE];
    for (size_t i = 0; i < SQUARE; i++)
        lines[i] = _mm256_loadu2_m128(rows[i + SQUARE] + k, rows[i] + k);
    for (size_t half = 0; half < 2; half++, b += (size_t)2 * PANEL) {
        vector first =
            half ? _mm256_unpackhi_ps(lines[0], lines[1]) : _mm256_unpacklo_ps(lines[0], lines[1]);
        vector last =
            half ? _mm256_unpackhi_ps(lines[2], lines[3]) : _mm256_unpacklo_ps(lines[2], lines[3]);
        sums = vector_multiply_add(_mm256_shuffle_ps(first, last, _MM_SHUFFLE(1, 0, 1, 0)),
                                   vector_repeat(b[0]), sums);
        sums = vector_multiply_add(_mm256_shuffle_ps(first, last, _MM_SHUFFLE(3, 2, 3, 2)),
                                   vector_repeat(b[PANEL]), sums);
    }
    return sums;
}

void avx2_column(const tile_args *t, size_t count) {
    const float *rows[COLUMN_ROWS];
    float results[COLUMN_ROWS];
    for (size_t r = 0; r < COLUMN_ROWS; r++) {
        rows[r] = t->a + size_min(r, count - 1) * t->a_row_step;
        results[r] = t->start ? t->start[size_min(r, count - 1) * t->start_stride] : 0.0f;
    }
    vector sums[CHAINS];
    size_t squared = t->depth - t->depth % SQUARE;
    for (size_t c = 0; c < CHAINS; c++)
        sums[c] = vector_load(results + c * LANES);
    for (size_t k = 0; k < squared; k += SQUARE) {
        UNROLL(2)
        for (size_t c = 0; c < CHAINS; c++)
            sums[c] = add_square(rows + c * LANES, k, t->b + k * PANEL, sums[c]);
    }
    for (size_t c = 0; c < CHAINS; c++)
        vector_store(results + c * LANES, sums[c]);
    for (size_t r = 0; r < count; r++) {
        float sum = results[r];
        for (size_t k = squared; k < t->depth; k++)
            sum = fmaf(rows[r][k], t->b[k * PANEL], sum);
        t->out[r * t->out_stride] = activate(t->relu ? ACTIVATION_RELU : ACTIVATION_NONE, sum);
    }
}
