/* CHUNK floats in registers, spelt out in vectors: left to itself, the compiler keeps totals in
 * memory. Narrower stretches take the first lanes, and zeros in the others. */
#pragma once

#include "kernels/cpu/loops.h"

enum { CHUNK_VECTORS = CHUNK / LANES };

typedef struct {
    vector parts[CHUNK_VECTORS];
} chunk;

#define EACH_PART(v) _Pragma("GCC unroll 4") for (size_t v = 0; (v) < CHUNK_VECTORS; (v)++)

ALWAYS_INLINE chunk chunk_load(const float *from, size_t width) {
    chunk c;
    EACH_PART(v) {
        size_t first = v * LANES;
        c.parts[v] = first + LANES <= width ? vector_load(from + first)
                     : first < width        ? vector_load_some(from + first, width - first)
                                            : vector_repeat(0.0f);
    }
    return c;
}

ALWAYS_INLINE void chunk_store(float *to, chunk c, size_t width) {
    EACH_PART(v) {
        size_t first = v * LANES;
        if (first + LANES <= width)
            vector_store(to + first, c.parts[v]);
        else if (first < width)
            vector_store_some(to + first, c.parts[v], width - first);
    }
}

ALWAYS_INLINE chunk chunk_of(float x) {
    chunk c;
    EACH_PART(v) {
        c.parts[v] = vector_repeat(x);
    }
    return c;
}

#define DEFINE_CHUNK_OPERATION(name, operator)                                                     \
    ALWAYS_INLINE chunk name(chunk a, chunk b) {                                                   \
        EACH_PART(v) {                                                                             \
            a.parts[v] = a.parts[v] operator b.parts[v];                                           \
        }                                                                                          \
        return a;                                                                                  \
    }

DEFINE_CHUNK_OPERATION(chunk_plus, +)
DEFINE_CHUNK_OPERATION(chunk_minus, -)
DEFINE_CHUNK_OPERATION(chunk_times, *)

/* Takes lanes from `a` and `b` in turn: their first halves, and then their second. */
ALWAYS_INLINE void chunk_zip(chunk a, chunk b, chunk out[2]) {
    vector zipped[2 * CHUNK_VECTORS];
    EACH_PART(v) {
        vector_zip(a.parts[v], b.parts[v], &zipped[2 * v]);
    }
    EACH_PART(v) {
        out[0].parts[v] = zipped[v];
        out[1].parts[v] = zipped[CHUNK_VECTORS + v];
    }
}

/* Each round of zips moves one bit of a float's line into its lane, and one the other way. */
ALWAYS_INLINE void chunks_transpose(chunk lines[CHUNK]) {
    UNROLL(4)
    for (size_t bit = 1; bit < CHUNK; bit *= 2) {
        chunk zipped[CHUNK];
        UNROLL(8)
        for (size_t i = 0; i < CHUNK / 2; i++)
            chunk_zip(lines[i], lines[i + CHUNK / 2], &zipped[2 * i]);
        UNROLL(16)
        for (size_t i = 0; i < CHUNK; i++)
            lines[i] = zipped[i];
    }
}
