/* Operations on embedding rows: moving them, pooling them, and their pairwise products. */
#include "kernels/cpu/operations.h"

#include "base/memory.h"

#include <string.h>

/* Sums run over this many columns at a time, which is few enough to stay in registers. */
enum { CHUNK = 16, PREFETCH_ROWS_AHEAD = 8 };

#define ALWAYS_INLINE static inline __attribute__((always_inline))

static void prefetch_row(const float *base, size_t stride, const uint32_t *list, size_t i,
                         size_t width) {
    if (!list || list[i] == NO_ROW)
        return;
    __builtin_prefetch(base + list[i] * stride);
    __builtin_prefetch(base + list[i] * stride + width - 1);
}

static void copy_range(const void *context, size_t begin, size_t end) {
    const copy_rows_args a = *(const copy_rows_args *)context;
    for (size_t i = begin; i < end; i++) {
        if (i + PREFETCH_ROWS_AHEAD < end) {
            prefetch_row(a.source, a.source_stride, a.from, i + PREFETCH_ROWS_AHEAD, a.width);
            prefetch_row(a.out, a.out_stride, a.to, i + PREFETCH_ROWS_AHEAD, a.width);
        }
        size_t from = a.from ? a.from[i] : i, to = a.to ? a.to[i] : i;
        if (to == NO_ROW)
            continue;
        if (from == NO_ROW)
            memset(a.out + to * a.out_stride, 0, a.width * sizeof(float));
        else
            memcpy(a.out + to * a.out_stride, a.source + from * a.source_stride,
                   a.width * sizeof(float));
    }
}

void cpu_copy_rows(stream *s, const copy_rows_args *args) {
    if (args->width > 0)
        cpu_split(s, args->count, args->width, copy_range, args);
}

ALWAYS_INLINE void sum_chunk(const gather_sum_args *a, size_t sum, size_t column, size_t width,
                             float *out) {
    float totals[CHUNK];
    for (size_t c = 0; c < width; c++)
        totals[c] = a->accumulate ? out[column + c] : 0.0f;
    size_t end = a->offsets[(sum + 1) * a->offset_step];
    for (size_t i = a->offsets[sum * a->offset_step]; i < end; i++) {
        const float *row = a->source + a->items[i] * a->source_stride + column;
        float weight = a->weights ? a->weights[i] : 1.0f;
        for (size_t c = 0; c < width; c++)
            totals[c] += weight * row[c];
    }
    memcpy(out + column, totals, width * sizeof(float));
}

static void gather_range(const void *context, size_t begin, size_t end) {
    const gather_sum_args a = *(const gather_sum_args *)context;
    for (size_t r = begin; r < end; r++) {
        for (size_t part = 0; part < a.sums_per_row; part++) {
            float *out = a.out + r * a.out_stride + part * a.width;
            size_t sum = r * a.sums_per_row + part, column = 0;
            for (; column + CHUNK <= a.width; column += CHUNK)
                sum_chunk(&a, sum, column, CHUNK, out);
            for (; column + 4 <= a.width; column += 4)
                sum_chunk(&a, sum, column, 4, out);
            for (; column < a.width; column++)
                sum_chunk(&a, sum, column, 1, out);
        }
    }
}

void cpu_gather_sum(stream *s, const gather_sum_args *args) {
    size_t cost = (size_t)args->sums_per_row * args->offset_step * args->width;
    cpu_split(s, args->rows, cost, gather_range, args);
}

/* Each vector meets the sum of those before it. Unlike "square of sum less sum of squares", this
 * cancels nothing. Returns the chunk's share of the pairs' sum, and leaves the vectors' sum. */
ALWAYS_INLINE float pairs_of_chunk(const pair_dot_args *a, const float *x, size_t width,
                                   float *restrict totals) {
    float pairs[CHUNK] = {0};
    memset(totals, 0, width * sizeof(float));
    for (size_t f = 0; f < a->fields; f++, x += a->width) {
        for (size_t c = 0; c < width; c++) {
            pairs[c] += totals[c] * x[c];
            totals[c] += x[c];
        }
    }
    float share = 0.0f;
    for (size_t c = 0; c < width; c++)
        share += pairs[c];
    return share;
}

ALWAYS_INLINE float pair_dot_chunk(const pair_dot_args *a, size_t r, size_t column, size_t width) {
    float totals[CHUNK];
    const float *restrict x = a->x + r * a->x_stride + column;
    float share = pairs_of_chunk(a, x, width, totals);
    if (!a->gradient)
        return share;
    float gradient = a->gradient[r];
    float *restrict out = a->out + r * a->out_stride + column;
    for (size_t f = 0; f < a->fields; f++, x += a->width, out += a->width) {
        if (!a->accumulate)
            memset(out, 0, width * sizeof(float));
        for (size_t c = 0; c < width; c++)
            out[c] += gradient * (totals[c] - x[c]);
    }
    return share;
}

static void pair_dot_range(const void *context, size_t begin, size_t end) {
    const pair_dot_args a = *(const pair_dot_args *)context;
    for (size_t r = begin; r < end; r++) {
        float sum = 0.0f;
        size_t column = 0;
        for (; column + CHUNK <= a.width; column += CHUNK)
            sum += pair_dot_chunk(&a, r, column, CHUNK);
        if (column < a.width)
            sum += pair_dot_chunk(&a, r, column, a.width - column);
        if (!a.gradient)
            a.out[r * a.out_stride] = a.accumulate ? a.out[r * a.out_stride] + sum : sum;
    }
}

void cpu_pair_dot(stream *s, const pair_dot_args *args) {
    cpu_split(s, args->rows, (size_t)args->fields * args->width, pair_dot_range, args);
}
