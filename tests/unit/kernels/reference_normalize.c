/* The reference's batch normalisation, one column of one group at a time. */
#include "tests/unit/kernels/reference.h"

typedef struct {
    size_t column, first, end; /* `first` and `end` count floats */
    uint32_t rows;
    float *variance; /* where the forward leaves it; NULL if the running statistics serve */
} slice;

static void put(const normalize_args *a, size_t at, double value) {
    a->out[at] = (float)((a->accumulate ? a->out[at] : 0.0) + value);
}

static double deviation(const normalize_args *a, slice s) {
    return sqrt(1e-5 + (s.variance ? *s.variance : a->running[a->columns + s.column]));
}

static void remember(const normalize_args *a, slice s, double mean) {
    float *means = a->next_running + s.column, *variances = means + a->columns;
    float *count = variances + a->columns;
    *count = fminf(*count + 1.0f, a->memory);
    *means = (float)(*means + (mean - *means) / *count);
    *variances =
        (float)((*variances * (*count - 1.0) + *s.variance / (1.0 - 1.0 / s.rows)) / *count);
    if (!isfinite(*means) || !isfinite(*variances))
        *a->not_finite = 1;
}

static void forward(const normalize_args *a, slice s) {
    double mean = a->running[s.column];
    if (s.variance) {
        double sum = 0.0, squares = 0.0;
        for (size_t at = s.first; at < s.end; at += a->columns) {
            double distance = (double)a->x[at] - a->x[s.first];
            sum += distance;
            squares += distance * distance;
        }
        mean = a->x[s.first] + sum / s.rows;
        *s.variance = (float)((squares - sum * sum / s.rows) / s.rows);
        if (*s.variance != 0.0f)
            remember(a, s, mean);
    }
    for (size_t at = s.first; at < s.end; at += a->columns)
        put(a, at, (a->x[at] - mean) / deviation(a, s));
}

/* By the whole Jacobian: y[j] changes with x[i] by ([i = j] - (1 + y[i] y[j]) / rows) / deviation.
 */
static void backward(const normalize_args *a, slice s) {
    for (size_t i = s.first; i < s.end; i += a->columns) {
        double sum = a->gradient[i];
        for (size_t j = s.first; s.variance && j < s.end; j += a->columns)
            sum -= a->gradient[j] * (1.0 + (double)a->x[i] * a->x[j]) / s.rows;
        put(a, i, s.variance && *s.variance == 0.0f ? 0.0 : sum / deviation(a, s));
    }
}

void reference_normalize(stream *s, const normalize_args *a) {
    (void)s;
    const uint32_t all[] = {0, a->rows}, *groups = a->groups ? a->groups : all;
    for (size_t g = 0; g < (a->groups ? a->group_count : 1); g++) {
        uint32_t rows = groups[g + 1] - groups[g];
        for (size_t c = 0; c < a->columns; c++) {
            slice part = {c, groups[g] * a->columns + c, groups[g + 1] * a->columns, rows,
                          a->groups && rows >= 8 ? &a->statistics[g * a->columns + c] : NULL};
            (a->gradient ? backward : forward)(a, part);
        }
    }
}
