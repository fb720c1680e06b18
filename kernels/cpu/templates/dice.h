/* The formula `dice`, spelt out in vectors, with the same bits. Its chain of steps is so long that
 * a processor keeps busy only if the code itself takes each step for several vectors in turn. */
#pragma once

#include "kernels/cpu/loops.h"

enum { DICE_COLUMNS = 2 * CHUNK, DICE_VECTORS = DICE_COLUMNS / LANES };

typedef uint32_t vector_bits __attribute__((vector_size(sizeof(vector))));

#define IN_TURN(v) _Pragma("GCC unroll 8") for (size_t v = 0; (v) < DICE_VECTORS; (v)++)

/* Replaces logits with their quick_sigmoid. */
ALWAYS_INLINE void quick_sigmoids(vector x[DICE_VECTORS]) {
    vector n[DICE_VECTORS], odd[DICE_VECTORS], below[DICE_VECTORS];
    IN_TURN(v) x[v] = vector_clamp(x[v] * MINUS_LOG2_E, LARGEST_POWER);
    IN_TURN(v) n[v] = x[v] + WHOLE;
    IN_TURN(v) x[v] -= n[v] - WHOLE;
    IN_TURN(v) odd[v] = PADE_ODD(x[v]);
    IN_TURN(v) x[v] = PADE_EVEN(x[v]);
    IN_TURN(v) below[v] = x[v] - odd[v];
    IN_TURN(v) x[v] = (vector)((vector_bits)(x[v] + odd[v]) + ((vector_bits)n[v] << 23));
    IN_TURN(v) x[v] = below[v] / (below[v] + x[v]);
}

/* Returns how many of the columns it did. */
ALWAYS_INLINE size_t dice_of_row(const float *x, const float *mean, const float *inverse,
                                 const float *slope, size_t columns, float *out) {
    size_t first = 0;
    for (; first + DICE_COLUMNS <= columns; first += DICE_COLUMNS) {
        vector gates[DICE_VECTORS];
        IN_TURN(v) {
            size_t at = first + v * LANES;
            gates[v] = (vector_load(x + at) - vector_load(mean + at)) * vector_load(inverse + at);
        }
        quick_sigmoids(gates);
        IN_TURN(v) {
            size_t at = first + v * LANES;
            vector_store(out + at, GATED(vector_load(x + at), gates[v], vector_load(slope + at)));
        }
    }
    return first;
}
