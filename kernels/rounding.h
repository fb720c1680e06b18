/* How either back end rounds a factor of a product that it then multiplies in fp32. */
#pragma once

#include "kernels/backend.h"

/* out = `m` as it lies in memory, rounded to `precision`, with no gaps between its lines. */
static inline map_args rounding_of(matrix m, precision_kind precision, float *out) {
    uint32_t lines = m.transposed ? m.columns : m.rows, length = m.transposed ? m.rows : m.columns;
    map_args args = {{rounding_to(precision), 0.0f, 0, 0},
                     {{m.data, m.stride, false, NULL}},
                     out,
                     length,
                     lines,
                     length,
                     false};
    return args;
}
