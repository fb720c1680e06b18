/* What every back end assumes of an operation's arguments, as backend.h and card.h describe them.
 * These only assert, and never read device memory. */
#pragma once

#include "kernels/card.h"
#include "kernels/formulas/pairs.h"

#include <assert.h>

/* Whether `count` lines of `length` floats, `stride` apart, do not overlap. */
static inline bool lie_apart(size_t count, size_t length, size_t stride) {
    return count <= 1 || length <= stride;
}

static inline void assume_pack(matrix b, precision_kind precision) {
    (void)b, (void)precision;
    assert(b.precision == PRECISION_FP32 && precision < PRECISION_COUNT);
    assert(precision != PRECISION_INT8 || (b.transposed && b.rows <= MOST_INT8_DEPTH));
}

static inline void assume_gemm(const gemm_args *g) {
    (void)g;
    assert(g->a.columns == g->b.rows && g->a.precision == PRECISION_FP32);
    assert(lie_apart(g->a.rows, g->b.columns, g->out_stride));
    assert(!g->start || g->start != g->out || g->start_stride == g->out_stride);
    assert(g->b.precision != PRECISION_INT8 || !g->a.transposed);
}

static inline void assume_copy_rows(const copy_rows_args *a) {
    (void)a;
    assert(lie_apart(a->count, a->width, a->out_stride));
}

static inline void assume_gather_sum(const gather_sum_args *a) {
    (void)a;
    assert(lie_apart(a->rows, (size_t)a->sums_per_row * a->width, a->out_stride));
}

static inline void assume_pair_dot(const pair_dot_args *a) {
    (void)a;
    assert(lie_apart(a->rows, (size_t)a->fields * a->width, a->x_stride));
    assert(!a->gradient || lie_apart(a->rows, (size_t)a->fields * a->width, a->out_stride));
    assert(a->gradient || !a->each_pair ||
           lie_apart(a->rows, pairs_among(a->fields), a->out_stride));
}

static inline void assume_map(const map_args *a) {
    (void)a;
    assert(a->rule.kind < MAP_KIND_COUNT && lie_apart(a->rows, a->columns, a->out_stride));
}

static inline void assume_column_sum(const column_sum_args *a) {
    (void)a;
    assert(lie_apart(a->rows, a->columns, a->stride));
}

static inline void assume_normalize(const normalize_args *a) {
    (void)a;
    assert(a->rows == 0 || a->columns == 0 || (a->out != a->x && a->out != a->gradient));
    assert(!a->groups || a->gradient || a->memory >= 1.0f);
}

static inline void assume_optimize(const optimize_args *a) {
    (void)a;
    assert(a->rule.kind < OPTIMIZER_KIND_COUNT && a->not_finite);
}

static inline void assume_perceptron_shape(const perceptron_shape *shape) {
    (void)shape;
    assert(shape->layers >= 1 && shape->layers <= MOST_PERCEPTRON_LAYERS);
    assert(shape->precision < PRECISION_INT8);
}

static inline void assume_perceptron(const perceptron_args *a) {
    assume_perceptron_shape(a->shape);
    assert(((uintptr_t)a->packed | (uintptr_t)a->scratch) % BACKEND_ALIGNMENT == 0);
}
