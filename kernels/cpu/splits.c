/* The operations that only need cutting into ranges for their loops. */
#include "kernels/cpu/operations.h"

static const loop_set *loops_of(const stream *s) {
    return cpu_variant_of(s)->loops;
}

void cpu_copy_rows(stream *s, const copy_rows_args *args) {
    /* A row that is picked from a list is seldom in the processor's cache. */
    size_t cost = args->width + (args->from || args->to ? 2 * CHUNK : 0);
    if (args->width > 0)
        cpu_split(s, args->count, cost, loops_of(s)->copy_rows, args);
}

void cpu_gather_sum(stream *s, const gather_sum_args *args) {
    size_t cost = (size_t)args->sums_per_row * args->sum_step * size_max(args->width, CHUNK);
    cpu_split(s, args->rows, cost, loops_of(s)->gather_sum, args);
}

void cpu_pair_dot(stream *s, const pair_dot_args *args) {
    const loop_set *loops = loops_of(s);
    size_t floats = (size_t)args->fields * args->width;
    if (args->each_pair)
        cpu_split(s, args->rows, floats * args->fields / 2,
                  args->gradient ? loops->each_pair_gradient : loops->each_pair, args);
    else
        cpu_split(s, args->rows, floats, loops->pair_sum, args);
}

void cpu_column_sum(stream *s, const column_sum_args *args) {
    cpu_split(s, divide_up(args->columns, SUMMED_COLUMNS), (size_t)args->rows * CHUNK,
              loops_of(s)->column_sum, args);
}

void cpu_normalize(stream *s, const normalize_args *args) {
    size_t groups = args->groups ? args->group_count : divide_up(args->rows, NORMALIZED_ROWS);
    if (groups == 0)
        return;
    size_t cost = 2 * args->rows / groups * size_min(args->columns, NORMALIZED_COLUMNS);
    cpu_split(s, groups * divide_up(args->columns, NORMALIZED_COLUMNS), cost,
              loops_of(s)->normalize, args);
    if (args->groups && !args->gradient)
        cpu_split(s, args->columns, groups, loops_of(s)->fold_statistics, args);
}

static void logloss_range(const void *context, size_t begin, size_t end) {
    const logloss_args a = *(const logloss_args *)context;
    for (size_t i = begin; i < end; i++)
        a.gradient[i] = logloss_gradient(a.logits[i], a.labels[i], a.weights[i], a.scale);
}

void cpu_logloss(stream *s, const logloss_args *args) {
    cpu_split(s, args->count, 8, logloss_range, args);
}

void cpu_optimize(stream *s, const optimize_args *args) {
    cpu_split(s, (size_t)args->rows * args->width, 4, loops_of(s)->optimize, args);
}
