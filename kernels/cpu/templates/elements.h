/* The loops of map, optimize and column_sum. */
#pragma once

#include "kernels/cpu/templates/chunk.h"
#include "kernels/cpu/templates/dice.h"

ALWAYS_INLINE void map_rows(map_kind kind, bool accumulate, const map_args *block) {
    const map_args m = *block;
    for (size_t r = 0; r < m.rows; r++) {
        const float *a = operand_row(&m.in[0], r), *b = operand_row(&m.in[1], r);
        const float *c = operand_row(&m.in[2], r), *d = operand_row(&m.in[3], r);
        float *out = m.out + r * m.out_stride;
        size_t done = kind == MAP_DICE && !accumulate ? dice_of_row(a, b, c, d, m.columns, out) : 0;
        INDEPENDENT for (size_t i = done; i < m.columns; i++) {
            float value = map_element(kind, m.rule, r * m.columns + i, a[i], b[i], c[i], d[i]);
            out[i] = accumulate ? out[i] + value : value;
        }
    }
}

#define MAP_CASE(kind)                                                                             \
    case kind:                                                                                     \
        map_rows(kind, accumulate, block);                                                         \
        break

/* With no default, the compiler names a kind that is missing. */
ALWAYS_INLINE void map_by_kind(bool accumulate, const map_args *block) {
    switch (block->rule.kind) {
        MAP_CASE(MAP_ZERO);
        MAP_CASE(MAP_COPY);
        MAP_CASE(MAP_NEGATE);
        MAP_CASE(MAP_ADD);
        MAP_CASE(MAP_SUBTRACT);
        MAP_CASE(MAP_MULTIPLY);
        MAP_CASE(MAP_MULTIPLY_ADD);
        MAP_CASE(MAP_RELU);
        MAP_CASE(MAP_RELU_GRADIENT);
        MAP_CASE(MAP_DROPOUT);
        MAP_CASE(MAP_STEP);
        MAP_CASE(MAP_SIGMOID);
        MAP_CASE(MAP_GATED);
        MAP_CASE(MAP_GATED_SLOPE_GRADIENT);
        MAP_CASE(MAP_GATED_LOGIT_GRADIENT);
        MAP_CASE(MAP_ROUND_BF16);
        MAP_CASE(MAP_ROUND_FP16);
        MAP_CASE(MAP_STANDARDIZE);
        MAP_CASE(MAP_INVERSE_DEVIATION);
        MAP_CASE(MAP_DICE);
    case MAP_KIND_COUNT:
        break;
    }
}

/* Attention's rows are so narrow that preparing for a remainder would take as long as the work. */
ALWAYS_INLINE void map_chunks(map_kind kind, const map_args *block) {
    const map_args m = *block;
    for (size_t r = 0; r < m.rows; r++) {
        const float *a = operand_row(&m.in[0], r), *b = operand_row(&m.in[1], r);
        for (size_t i = 0; i < m.columns; i += CHUNK) {
            chunk x = chunk_load(a + i, CHUNK), y = chunk_load(b + i, CHUNK);
            chunk_store(m.out + r * m.out_stride + i,
                        kind == MAP_ADD ? chunk_plus(x, y) : chunk_times(x, y), CHUNK);
        }
    }
}

static void map_block(const map_args *block) {
    if (block->accumulate)
        map_by_kind(true, block);
    else if (block->rule.kind == MAP_ADD && block->columns % CHUNK == 0)
        map_chunks(MAP_ADD, block);
    else if (block->rule.kind == MAP_MULTIPLY && block->columns % CHUNK == 0)
        map_chunks(MAP_MULTIPLY, block);
    else
        map_by_kind(false, block);
}

/* The range counts weights over all rows: the dense weights are one long row. */
ALWAYS_INLINE void optimize_rows(optimizer_kind kind, bool averaged, const optimize_args *args,
                                 size_t begin, size_t end) {
    const optimize_args a = *args;
    float factor = gradient_factor(a.rule, a.squares);
    size_t width = a.width, stride = width * optimized_parts(kind, averaged);
    uint32_t finite = 1;
    for (size_t row = begin / width; row * width < end; row++) {
        const float *in = a.in + row * stride, *gradient = a.gradient + row * width;
        float *out = a.out + row * stride;
        size_t first = size_max(begin, row * width) - row * width;
        size_t last = size_min(end - row * width, width);
        INDEPENDENT for (size_t c = first; c < last; c++) {
            finite &= optimize_element(kind, averaged, a.rule, in + c, gradient[c] * factor,
                                       out + c, width);
        }
    }
    if (!finite)
        __atomic_store_n(a.not_finite, 1, __ATOMIC_RELAXED);
}

ALWAYS_INLINE void optimize_by_kind(bool averaged, const optimize_args *a, size_t begin,
                                    size_t end) {
    switch (a->rule.kind) {
    case OPTIMIZER_ADAM:
        optimize_rows(OPTIMIZER_ADAM, averaged, a, begin, end);
        break;
    case OPTIMIZER_ADAGRAD:
        optimize_rows(OPTIMIZER_ADAGRAD, averaged, a, begin, end);
        break;
    case OPTIMIZER_SGD:
        optimize_rows(OPTIMIZER_SGD, averaged, a, begin, end);
        break;
    case OPTIMIZER_RMSPROP:
        optimize_rows(OPTIMIZER_RMSPROP, averaged, a, begin, end);
        break;
    case OPTIMIZER_FTRL:
        optimize_rows(OPTIMIZER_FTRL, averaged, a, begin, end);
        break;
    case OPTIMIZER_KIND_COUNT:
        break;
    }
}

static void optimize_range(const void *context, size_t begin, size_t end) {
    const optimize_args *a = context;
    if (a->averaged)
        optimize_by_kind(true, a, begin, end);
    else
        optimize_by_kind(false, a, begin, end);
}

ALWAYS_INLINE void sum_columns(const column_sum_args *a, size_t column, size_t chunks,
                               size_t width) {
    chunk totals[SUMMED_COLUMNS / CHUNK];
    for (size_t i = 0; i < chunks; i++)
        totals[i] = a->accumulate ? chunk_load(a->out + column + i * CHUNK, width) : chunk_of(0.0f);
    for (size_t r = 0, at = column; r < a->rows; r++, at += a->stride) {
        for (size_t i = 0; i < chunks; i++) {
            chunk term = chunk_load(a->x + at + i * CHUNK, width);
            if (a->y)
                term = chunk_times(term, chunk_load(a->y + at + i * CHUNK, width));
            totals[i] = chunk_plus(totals[i], term);
        }
    }
    for (size_t i = 0; i < chunks; i++)
        chunk_store(a->out + column + i * CHUNK, totals[i], width);
}

static void column_sum_range(const void *context, size_t begin, size_t end) {
    const column_sum_args a = *(const column_sum_args *)context;
    size_t column = begin * SUMMED_COLUMNS, last = size_min(end * SUMMED_COLUMNS, a.columns);
    for (; column + SUMMED_COLUMNS <= last; column += SUMMED_COLUMNS)
        sum_columns(&a, column, SUMMED_COLUMNS / CHUNK, CHUNK);
    for (; column < last; column += CHUNK)
        sum_columns(&a, column, 1, size_min(last - column, CHUNK));
}
