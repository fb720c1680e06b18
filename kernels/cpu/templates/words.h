/* Turning the factors of a product into the words of tile.h. loops.h says what each does. */
#pragma once

#include "kernels/cpu/templates/chunk.h"

ALWAYS_INLINE void transpose_square(const float *const *lines, size_t first, size_t words,
                                    float *out) {
    enum { WORDS_AHEAD = 2 * CHUNK };
    chunk square[CHUNK];
    UNROLL(16)
    for (size_t i = 0; i < CHUNK; i++) {
        prefetch_to_write(address_beyond(out, (first + WORDS_AHEAD + i) * sizeof(chunk)));
        prefetch(address_beyond(lines[i], (first + WORDS_AHEAD) * sizeof(float)));
        square[i] = chunk_load(lines[i] + first, words);
    }
    chunks_transpose(square);
    UNROLL(16)
    for (size_t i = 0; i < CHUNK; i++)
        if (i < words)
            chunk_store(out + (first + i) * CHUNK, square[i], CHUNK);
}

static void transpose(const float *const *lines, size_t words, float *out) {
    size_t first = 0;
    for (; first + CHUNK <= words; first += CHUNK)
        transpose_square(lines, first, CHUNK, out);
    if (first < words)
        transpose_square(lines, first, words - first, out);
}

/* As integers, floats without their signs keep their order, and NaN comes last. */
static extent measure(const float *x, size_t count) {
    const uint32_t sign = 1U << 31;
    uint32_t largest = 0, highest = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = bits_of_float(x[i]);
        largest = (bits & ~sign) > largest ? bits & ~sign : largest;
        highest = bits > highest ? bits : highest;
    }
    return (extent){float_of_bits(largest), highest > sign};
}

/* Adding 1.5 * 2^23 rounds to a whole number, and leaves that in the low bits. */
ALWAYS_INLINE void round_to_bytes(const float *x, size_t count, float factor, int zero,
                                  uint8_t *bytes) {
    float shift = 0x1.8p23f + (float)zero;
    INDEPENDENT for (size_t i = 0; i < count; i++) {
        bytes[i] = (uint8_t)bits_of_float(x[i] * factor + shift);
    }
}

/* The last block overlaps the one before it. */
static void to_bytes(const float *x, size_t count, float factor, int zero, float *out) {
    enum { BLOCK = sizeof(vector) };
    uint8_t *bytes = (uint8_t *)out;
    if (count % sizeof(float) > 0)
        out[count / sizeof(float)] = 0.0f;
    if (count < BLOCK) {
        round_to_bytes(x, count, factor, zero, bytes);
        return;
    }
    for (size_t at = 0; at + BLOCK < count; at += BLOCK)
        round_to_bytes(x + at, BLOCK, factor, zero, bytes + at);
    round_to_bytes(x + count - BLOCK, BLOCK, factor, zero, bytes + count - BLOCK);
}

static int32_t sum_bytes(const float *words, size_t count) {
    int32_t sum = 0;
    for (size_t i = 0; i < count * sizeof(float); i++)
        sum += ((const int8_t *)words)[i];
    return sum;
}
