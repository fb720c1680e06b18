/* Operations that apply a formula of kernels/formulas.h to each element, and column sums. */
#include "kernels/cpu/operations.h"

#include "base/memory.h"

#include <string.h>

/* An output may be an input itself, but never overlaps one in part. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

static void map_range(const void *context, size_t begin, size_t end) {
    const map_args a = *(const map_args *)context;
    INDEPENDENT for (size_t i = begin; i < end; i++) {
        a.out[i] = map_element(a.kind, a.a[i], a.b[i]);
    }
}

void cpu_map(stream *s, const map_args *args) {
    cpu_split(s, args->count, 1, map_range, args);
}

static void column_sum_range(const void *context, size_t begin, size_t end) {
    const column_sum_args a = *(const column_sum_args *)context;
    memset(a.out + begin, 0, (end - begin) * sizeof(float));
    for (size_t r = 0; r < a.rows; r++)
        for (size_t c = begin; c < end; c++)
            a.out[c] += a.x[r * a.stride + c];
}

void cpu_column_sum(stream *s, const column_sum_args *args) {
    /* Threads that share a cache line of `out` slow each other, so only large sums are split. */
    cpu_split(s, args->columns, args->rows / 16, column_sum_range, args);
}

static void logloss_range(const void *context, size_t begin, size_t end) {
    const logloss_args a = *(const logloss_args *)context;
    for (size_t i = begin; i < end; i++)
        a.gradient[i] = logloss_gradient(a.logits[i], a.labels[i], a.weights[i], a.scale);
}

void cpu_logloss(stream *s, const logloss_args *args) {
    cpu_split(s, args->count, 8, logloss_range, args);
}

/* Inlined with a constant `kind`, so that the loop has no branch and vectorises. */
static inline __attribute__((always_inline)) bool
optimize_run(optimizer_kind kind, const optimize_args *a, size_t row, size_t begin, size_t end) {
    const optimizer_rule rule = a->rule;
    size_t width = a->width, stride = width * (1 + optimizer_slots(kind));
    const float *in = a->in + row * stride, *gradient = a->gradient + row * width;
    float *out = a->out + row * stride;
    uint32_t finite = 1;
    INDEPENDENT for (size_t c = begin; c < end; c++) {
        finite &= optimize_element(kind, rule, in + c, gradient[c], out + c, width);
    }
    return finite;
}

/* The range counts weights over all rows: the dense weights are one long row. */
static void optimize_range(const void *context, size_t begin, size_t end) {
    const optimize_args *a = context;
    bool finite = true;
    for (size_t row = begin / a->width; row * a->width < end; row++) {
        size_t first = size_max(begin, row * a->width) - row * a->width;
        size_t last = size_min(end - row * a->width, a->width);
        finite &= a->rule.kind == OPTIMIZER_ADAM
                      ? optimize_run(OPTIMIZER_ADAM, a, row, first, last)
                      : optimize_run(OPTIMIZER_ADAGRAD, a, row, first, last);
    }
    if (!finite)
        __atomic_store_n(a->not_finite, 1, __ATOMIC_RELAXED);
}

void cpu_optimize(stream *s, const optimize_args *args) {
    cpu_split(s, (size_t)args->rows * args->width, 4, optimize_range, args);
}
