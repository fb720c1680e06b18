/* normalize. A unit of work is a stretch of columns of one group, so every sum is one chain down a
 * group's rows, whatever the other groups and the threads. */
#pragma once

#include "kernels/cpu/loops.h"

typedef struct {
    size_t rows, columns, stride;
    const float *x, *gradient;
    float *out;
    bool accumulate;
    float *own_mean, *own_variance; /* NULL where the running statistics are used */
    const float *mean, *variance;
} patch;

static patch patch_of(const normalize_args *a, size_t group, size_t column) {
    size_t row = a->groups ? a->groups[group] : group * NORMALIZED_ROWS;
    size_t end = a->groups ? a->groups[group + 1] : size_min(row + NORMALIZED_ROWS, a->rows);
    if (row == end)
        return (patch){0};
    size_t at = row * a->columns + column;
    patch p = {
        .rows = end - row,
        .columns = size_min(NORMALIZED_COLUMNS, a->columns - column),
        .stride = a->columns,
        .x = a->x + at,
        .gradient = a->gradient ? a->gradient + at : NULL,
        .out = a->out + at,
        .accumulate = a->accumulate,
        .mean = a->running + RUNNING_MEAN * a->columns + column,
        .variance = a->running + RUNNING_VARIANCE * a->columns + column,
    };
    if (a->groups && p.rows >= LEAST_NORMALIZED_ROWS) {
        float *own = a->statistics + group * GROUP_STATISTICS * a->columns + column;
        p.mean = p.own_mean = own + GROUP_MEAN * a->columns;
        p.variance = p.own_variance = own + GROUP_VARIANCE * a->columns;
    }
    return p;
}

/* Summing the distances from the first row keeps a large mean from drowning a small variance. */
static void measure_patch(patch p) {
    float mean[NORMALIZED_COLUMNS] = {0}, squares[NORMALIZED_COLUMNS] = {0};
    for (size_t r = 0; r < p.rows; r++)
        for (size_t c = 0; c < p.columns; c++)
            mean[c] += p.x[r * p.stride + c] - p.x[c];
    for (size_t c = 0; c < p.columns; c++)
        p.own_mean[c] = mean[c] = p.x[c] + mean[c] / (float)p.rows;
    for (size_t r = 0; r < p.rows; r++) {
        for (size_t c = 0; c < p.columns; c++) {
            float distance = p.x[r * p.stride + c] - mean[c];
            squares[c] += distance * distance;
        }
    }
    for (size_t c = 0; c < p.columns; c++)
        p.own_variance[c] = squares[c] / (float)p.rows;
}

static void store_row(const patch *p, size_t row, const float *values) {
    float *out = p->out + row * p->stride;
    if (!p->accumulate)
        memcpy(out, values, p->columns * sizeof *out);
    else
        for (size_t c = 0; c < p->columns; c++)
            out[c] += values[c];
}

static void normalize_forward(patch p, const float *inverse) {
    float room[NORMALIZED_COLUMNS];
    for (size_t r = 0; r < p.rows; r++) {
        float *y = p.accumulate ? room : p.out + r * p.stride;
        INDEPENDENT for (size_t c = 0; c < p.columns; c++) {
            y[c] = (p.x[r * p.stride + c] - p.mean[c]) * inverse[c];
        }
        if (p.accumulate)
            store_row(&p, r, y);
    }
}

static void normalize_backward(patch p, const float *inverse) {
    float mean_dy[NORMALIZED_COLUMNS] = {0}, mean_dy_y[NORMALIZED_COLUMNS] = {0},
          dx[NORMALIZED_COLUMNS];
    for (size_t r = 0; p.own_mean && r < p.rows; r++) {
        for (size_t c = 0; c < p.columns; c++) {
            mean_dy[c] += p.gradient[r * p.stride + c];
            mean_dy_y[c] += p.gradient[r * p.stride + c] * p.x[r * p.stride + c];
        }
    }
    for (size_t c = 0; c < p.columns; c++) {
        mean_dy[c] /= (float)p.rows;
        mean_dy_y[c] /= (float)p.rows;
    }
    for (size_t r = 0; r < p.rows; r++) {
        for (size_t c = 0; c < p.columns; c++)
            dx[c] = normalized_gradient(p.gradient[r * p.stride + c], p.x[r * p.stride + c],
                                        mean_dy[c], mean_dy_y[c], inverse[c]);
        store_row(&p, r, dx);
    }
}

static void normalize_range(const void *context, size_t begin, size_t end) {
    const normalize_args *a = context;
    size_t stretches = divide_up(a->columns, NORMALIZED_COLUMNS);
    for (size_t unit = begin; unit < end; unit++) {
        patch p = patch_of(a, unit / stretches, unit % stretches * NORMALIZED_COLUMNS);
        if (p.own_mean && !p.gradient)
            measure_patch(p);
        float inverse[NORMALIZED_COLUMNS];
        for (size_t c = 0; c < p.columns; c++)
            inverse[c] = (p.gradient ? gradient_inverse : inverse_deviation)(p.variance[c]);
        if (p.gradient)
            normalize_backward(p, inverse);
        else
            normalize_forward(p, inverse);
    }
}

static void fold_range(const void *context, size_t begin, size_t end) {
    const normalize_args a = *(const normalize_args *)context;
    uint32_t finite = 1;
    for (size_t g = 0; g < a.group_count; g++) {
        uint32_t rows = a.groups[g + 1] - a.groups[g];
        if (rows < LEAST_NORMALIZED_ROWS)
            continue;
        const float *own = a.statistics + g * GROUP_STATISTICS * a.columns;
        INDEPENDENT for (size_t c = begin; c < end; c++) {
            finite &=
                fold_group(a.next_running + c, a.columns, a.memory, own[GROUP_MEAN * a.columns + c],
                           own[GROUP_VARIANCE * a.columns + c], rows);
        }
    }
    if (!finite)
        __atomic_store_n(a.not_finite, 1, __ATOMIC_RELAXED);
}
