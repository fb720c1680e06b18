/* The precisions that a product's factors can have, and rounding to them: to the nearest value,
 * and of two to the even one. What is too large becomes infinite, and NaN stays NaN. */
#pragma once

#include "base/formula.h"

typedef enum {
    PRECISION_FP32,
    PRECISION_BF16,
    PRECISION_FP16,
    PRECISION_INT8,
    PRECISION_COUNT
} precision_kind;

/* bf16 is the upper half of a float. The carry would turn some NaNs into numbers. */
FORMULA float round_to_bf16(float x) {
    uint32_t bits = bits_of_float(x), odd = bits >> 16 & 1;
    return isnan(x) ? x : float_of_bits((bits + 0x7fff + odd) & 0xffff0000);
}

/* fp16 has 13 bits less, and its steps stop shrinking at 2^-14. Adding a power of two that is 2^13
 * times as large makes the adder round those bits away. */
FORMULA float round_to_fp16(float x) {
    float size = fabsf(x), power = float_of_bits(bits_of_float(x) & 0x7f800000);
    float large = (power < 0x1p-14f ? 0x1p-14f : power) * 0x1p13f;
    return copysignf(size >= 65520.0f ? INFINITY : size + large - large, x);
}
