/* Batch normalisation, as PyTorch's BatchNorm1d gives it when called on one group after another. */
#pragma once

#include "base/formula.h"

/* Fewer rows say too little of a mean and a variance. */
enum { LEAST_NORMALIZED_ROWS = 8 };

/* The rows of the running statistics. They are the plain average of the groups so far, until there
 * are `memory` of them; from then on a group has the weight 1 / `memory`. */
enum { RUNNING_MEAN, RUNNING_VARIANCE, RUNNING_GROUPS, RUNNING_ROWS };

FORMULA float inverse_deviation(float variance) {
    return 1.0f / sqrtf(variance + 1e-5f);
}

/* A column that is the same in all of a group's rows, as when every id is still new, passes no
 * gradient and leaves the running statistics alone. Only the 1e-5 would bound that gradient, so it
 * would grow 316 times in each layer, until no step was finite and no id ever got a row. */
FORMULA float gradient_inverse(float variance) {
    return variance == 0.0f ? 0.0f : inverse_deviation(variance);
}

/* Folds in a group's mean, and its variance about that mean. `running` is the column's first
 * element. Returns whether the results are finite. */
FORMULA bool fold_group(float *running, size_t stride, float memory, float mean, float variance,
                        uint32_t rows) {
    if (variance == 0.0f)
        return is_finite_float(mean);
    float *means = running + RUNNING_MEAN * stride, *spread = running + RUNNING_VARIANCE * stride;
    float *groups = running + RUNNING_GROUPS * stride;
    *groups = *groups + 1.0f < memory ? *groups + 1.0f : memory;
    float share = 1.0f / *groups, unbiased = variance * (float)rows / (float)(rows - 1);
    *means = *means * (1.0f - share) + mean * share;
    *spread = *spread * (1.0f - share) + unbiased * share;
    return (int)is_finite_float(*means) & (int)is_finite_float(*spread);
}

/* y is the normalised value. The two means are over the group, and 0 if it used the running
 * statistics. */
FORMULA float normalized_gradient(float dy, float y, float mean_dy, float mean_dy_y,
                                  float inverse) {
    return (dy - mean_dy - y * mean_dy_y) * inverse;
}
