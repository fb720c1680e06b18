/* A file includes the vectors of its instruction set and then this. LOOPS is its loop_set. */
#pragma once

#include "kernels/cpu/templates/elements.h"
#include "kernels/cpu/templates/normalize.h"
#include "kernels/cpu/templates/pairs.h"
#include "kernels/cpu/templates/rows.h"
#include "kernels/cpu/templates/words.h"

#define LOOPS                                                                                      \
    {                                                                                              \
        map_block, optimize_range, column_sum_range, copy_range, gather_range, pair_sum_range,     \
            each_pair_range, each_pair_gradient_range, normalize_range, fold_range, transpose,     \
            measure, to_bytes, sum_bytes                                                           \
    }
