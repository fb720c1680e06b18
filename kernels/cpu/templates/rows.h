/* Operations on embedding rows: moving them and pooling them. */
#pragma once

#include "kernels/cpu/templates/chunk.h"

ALWAYS_INLINE void prefetch_rows(const float *base, size_t stride, const uint32_t *list,
                                 size_t first, size_t end, size_t width) {
    for (size_t i = first; list && i < size_min(first + PREFETCH_BURST, end); i++)
        if (list[i] != NO_ROW)
            prefetch_bytes(base + list[i] * stride, width * sizeof(float));
}

ALWAYS_INLINE void copy_both_ends(float *to, const float *from, size_t width, size_t each) {
    memcpy(to, from, each * sizeof *to);
    memcpy(to + width - each, from + width - each, each * sizeof *to);
}

/* The last vector overlaps the one before it. A masked load of a narrow row would also wait for the
 * next cache line, which nobody has asked for. */
ALWAYS_INLINE void copy_row(float *to, const float *from, size_t width) {
    if (width < LANES) {
        if (width >= 8)
            copy_both_ends(to, from, width, 8);
        else if (width >= 4)
            copy_both_ends(to, from, width, 4);
        else if (width >= 2)
            copy_both_ends(to, from, width, 2);
        else
            memcpy(to, from, sizeof *to);
        return;
    }
    for (size_t c = 0; c + LANES < width; c += LANES)
        vector_store(to + c, vector_load(from + c));
    vector_store(to + width - LANES, vector_load(from + width - LANES));
}

static void copy_range(const void *context, size_t begin, size_t end) {
    const copy_rows_args a = *(const copy_rows_args *)context;
    for (size_t i = begin, asked = begin; i < end; i++) {
        for (; asked <= i + PREFETCH_BURST; asked += PREFETCH_BURST) {
            prefetch_rows(a.source, a.source_stride, a.from, asked, end, a.width);
            prefetch_rows(a.out, a.out_stride, a.to, asked, end, a.width);
        }
        size_t from = a.from ? a.from[i] : i, to = a.to ? a.to[i] : i;
        if (to != NO_ROW && from == NO_ROW)
            memset(a.out + to * a.out_stride, 0, a.width * sizeof(float));
        else if (to != NO_ROW)
            copy_row(a.out + to * a.out_stride, a.source + from * a.source_stride, a.width);
    }
}

/* What is known of a gather_sum's lists: nothing, or that it has items and whether it has weights.
 */
typedef enum { ANY_LISTS, ITEMS_ALONE, ITEMS_AND_WEIGHTS } known_lists;

ALWAYS_INLINE const float *source_row(const gather_sum_args *a, known_lists known, size_t i) {
    return a->source + (known != ANY_LISTS || a->items ? a->items[i] : i) * a->source_stride;
}

ALWAYS_INLINE bool has_weights(const gather_sum_args *a, known_lists known) {
    return known == ANY_LISTS ? a->weights != NULL : known == ITEMS_AND_WEIGHTS;
}

ALWAYS_INLINE void sum_chunk(const gather_sum_args *a, known_lists known, const uint32_t *offset,
                             size_t column, size_t width, float *out) {
    chunk total = a->accumulate ? chunk_load(out + column, width) : chunk_of(0.0f);
    for (size_t i = *offset, end = offset[a->sum_step]; i < end; i++) {
        chunk row = chunk_load(source_row(a, known, i) + column, width);
        if (has_weights(a, known))
            row = chunk_times(chunk_of(a->weights[i]), row);
        total = chunk_plus(total, row);
    }
    chunk_store(out + column, total, width);
}

ALWAYS_INLINE void sum_column(const gather_sum_args *a, known_lists known, const uint32_t *offset,
                              float *out) {
    float total = a->accumulate ? *out : 0.0f;
    for (size_t i = *offset, end = offset[a->sum_step]; i < end; i++)
        total += (has_weights(a, known) ? a->weights[i] : 1.0f) * *source_row(a, known, i);
    *out = total;
}

ALWAYS_INLINE void gather_rows(const gather_sum_args *a, known_lists known, size_t width,
                               size_t begin, size_t end) {
    for (size_t r = begin; r < end; r++) {
        float *out = a->out + r * a->out_stride;
        const uint32_t *offset = a->offsets + r * a->row_step;
        for (size_t part = 0; part < a->sums_per_row; part++, out += width, offset += a->sum_step) {
            size_t column = 0;
            for (; column + CHUNK <= width; column += CHUNK)
                sum_chunk(a, known, offset, column, CHUNK, out);
            if (width == 1)
                sum_column(a, known, offset, out);
            else if (column < width)
                sum_chunk(a, known, offset, column, width - column, out);
        }
    }
}

/* The usual widths get loops of their own: a vector of 16, and a wide weight. */
static void gather_range(const void *context, size_t begin, size_t end) {
    const gather_sum_args a = *(const gather_sum_args *)context;
    if (!a.items || (a.width != CHUNK && a.width != 1))
        gather_rows(&a, ANY_LISTS, a.width, begin, end);
    else if (a.width == CHUNK && a.weights)
        gather_rows(&a, ITEMS_AND_WEIGHTS, CHUNK, begin, end);
    else if (a.width == CHUNK)
        gather_rows(&a, ITEMS_ALONE, CHUNK, begin, end);
    else if (a.weights)
        gather_rows(&a, ITEMS_AND_WEIGHTS, 1, begin, end);
    else
        gather_rows(&a, ITEMS_ALONE, 1, begin, end);
}
