/* pair_dot: the sum of all pairs, in time linear in the fields, or each pair. */
#pragma once

#include "kernels/cpu/templates/chunk.h"
#include "kernels/formulas/pairs.h"

/* In halves, so that few additions wait for one another. */
ALWAYS_INLINE float sum_of_lanes(chunk c) {
    float lanes[CHUNK];
    chunk_store(lanes, c, CHUNK);
    UNROLL(4)
    for (size_t half = CHUNK / 2; half > 0; half /= 2)
        for (size_t i = 0; i < half; i++)
            lanes[i] += lanes[i + half];
    return lanes[0];
}

/* Each vector meets the sum of those before it. Unlike "square of sum less sum of squares", this
 * cancels nothing. Returns the chunk's share of the pairs' sum, or writes their gradient. */
ALWAYS_INLINE float pair_sum_chunk(const pair_dot_args *a, size_t r, size_t column, size_t width) {
    const float *x = a->x + r * a->x_stride + column;
    chunk pairs = chunk_of(0.0f), total = pairs;
    for (size_t f = 0; f < a->fields; f++) {
        chunk own = chunk_load(x + f * a->width, width);
        pairs = chunk_plus(pairs, chunk_times(total, own));
        total = chunk_plus(total, own);
    }
    if (!a->gradient)
        return sum_of_lanes(pairs);
    chunk gradient = chunk_of(a->gradient[r * a->gradient_stride]);
    float *out = a->out + r * a->out_stride + column;
    for (size_t f = 0; f < a->fields; f++, x += a->width, out += a->width) {
        chunk share = chunk_times(gradient, chunk_minus(total, chunk_load(x, width)));
        chunk before = a->accumulate ? chunk_load(out, width) : chunk_of(0.0f);
        chunk_store(out, chunk_plus(before, share), width);
    }
    return 0.0f;
}

static void pair_sum_range(const void *context, size_t begin, size_t end) {
    const pair_dot_args a = *(const pair_dot_args *)context;
    for (size_t r = begin; r < end; r++) {
        float sum = 0.0f;
        size_t column = 0;
        for (; column + CHUNK <= a.width; column += CHUNK)
            sum += pair_sum_chunk(&a, r, column, CHUNK);
        if (column < a.width)
            sum += pair_sum_chunk(&a, r, column, a.width - column);
        if (!a.gradient)
            a.out[r * a.out_stride] = a.accumulate ? a.out[r * a.out_stride] + sum : sum;
    }
}

/* A chunk of columns of up to CHUNK vectors from `first` on, turned so that each has a lane. */
ALWAYS_INLINE void load_partners(const pair_dot_args *a, const float *x, size_t first, size_t width,
                                 chunk columns[CHUNK]) {
    UNROLL(16)
    for (size_t j = 0; j < CHUNK; j++)
        columns[j] = chunk_load(x + size_min(first + j, a->fields - 1) * a->width, width);
    chunks_transpose(columns);
}

/* Every later vector meets those partners at once. Four chains hide the additions' latency. */
ALWAYS_INLINE void meet_partners(const pair_dot_args *a, size_t r, size_t first, size_t column,
                                 size_t width) {
    enum { CHAINS = 4 };
    const float *x = a->x + r * a->x_stride + column;
    chunk columns[CHUNK];
    load_partners(a, x, first, width, columns);
    for (size_t i = first + 1; i < a->fields; i++) {
        chunk sums[CHAINS];
        UNROLL(16)
        for (size_t c = 0; c < CHUNK; c++) {
            chunk term = chunk_times(chunk_of(c < width ? x[i * a->width + c] : 0.0f), columns[c]);
            sums[c % CHAINS] = c < CHAINS ? term : chunk_plus(sums[c % CHAINS], term);
        }
        chunk sum = chunk_plus(chunk_plus(sums[0], sums[2]), chunk_plus(sums[1], sums[3]));
        float *out = a->out + r * a->out_stride + pair_number(i, first);
        size_t partners = size_min(i - first, CHUNK);
        if (a->accumulate || column > 0)
            sum = chunk_plus(chunk_load(out, partners), sum);
        chunk_store(out, sum, partners);
    }
}

static void each_pair_range(const void *context, size_t begin, size_t end) {
    const pair_dot_args a = *(const pair_dot_args *)context;
    for (size_t r = begin; r < end; r++) {
        for (size_t first = 0; first + 1 < a.fields; first += CHUNK) {
            size_t column = 0;
            for (; column + CHUNK <= a.width; column += CHUNK)
                meet_partners(&a, r, first, column, CHUNK);
            if (column < a.width || a.width == 0)
                meet_partners(&a, r, first, column, a.width - column);
        }
    }
}

/* A vector's gradient is the sum of the others, each times the gradient of their pair. */
ALWAYS_INLINE void partners_of_chunk(const pair_dot_args *a, size_t r, size_t field, size_t column,
                                     size_t width) {
    chunk total = chunk_of(0.0f);
    const float *x = a->x + r * a->x_stride + column;
    const float *gradient = a->gradient + r * a->gradient_stride;
    for (size_t other = 0; other < a->fields; other++, x += a->width)
        if (other != field)
            total = chunk_plus(total, chunk_times(chunk_of(gradient[pair_number(field, other)]),
                                                  chunk_load(x, width)));
    float *out = a->out + r * a->out_stride + field * a->width + column;
    chunk_store(out, a->accumulate ? chunk_plus(chunk_load(out, width), total) : total, width);
}

static void each_pair_gradient_range(const void *context, size_t begin, size_t end) {
    const pair_dot_args a = *(const pair_dot_args *)context;
    for (size_t r = begin; r < end; r++) {
        for (size_t field = 0; field < a.fields; field++) {
            size_t column = 0;
            for (; column + CHUNK <= a.width; column += CHUNK)
                partners_of_chunk(&a, r, field, column, CHUNK);
            if (column < a.width)
                partners_of_chunk(&a, r, field, column, a.width - column);
        }
    }
}
