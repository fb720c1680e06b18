/* Turning floats into the bounded bytes of tile_avx2_int8.c. tile.h says what each function does.
 *
 * A sum of 16 bits adds up the products of 2 * RUN_WORDS bytes of each side. Read those bytes as
 * two vectors: their dot product is at most the product of their lengths, and 181 * 181 fits.
 * Rounding lengthens a vector by less than 3. */
#pragma once

#include "kernels/cpu/sets/vector_avx2.h"

#include "kernels/cpu/loops.h"
#include "kernels/cpu/tile.h"

#define LONGEST 178.0f
#define FEWEST_LEVELS 31.0f /* so many are safe even if all values are the largest */
#define UNROLLED _Pragma("GCC unroll 8")

enum { RUN_VALUES = 4 * RUN_WORDS };

static_assert(RUN_WORDS == 16, "LONGEST and FEWEST_LEVELS are worked out for vectors of 32");

typedef __m256i integers;

typedef struct {
    vector largest; /* of the values, without their signs */
    vector limit;   /* the square of what may become BYTE_LEVELS at most */
} sizes;

/* As integers, so that NaN is the largest. */
static inline vector larger(vector a, vector b) {
    return (vector)_mm256_max_epu32((integers)a, (integers)b);
}

static inline vector neighbours(vector x) {
    return _mm256_permute_ps(x, _MM_SHUFFLE(2, 3, 0, 1));
}

/* The instruction also saturates when it adds two products. The left side's bytes go up to 255, so
 * two neighbouring weights may add up to 128. */
ALWAYS_INLINE void take_in(vector x, bool are_weights, sizes *s, vector *squares) {
    vector pair = x + neighbours(x);
    s->largest = larger(s->largest, _mm256_andnot_ps(vector_repeat(-0.0f), x));
    if (are_weights)
        s->limit = larger(s->limit, pair * pair);
    *squares = vector_multiply_add(x, x, *squares);
}

ALWAYS_INLINE void take_in_run(const float *x, size_t count, bool are_weights, sizes *s) {
    vector squares = vector_repeat(0.0f);
    UNROLLED for (; count >= LANES; count -= LANES, x += LANES) {
        take_in(vector_load(x), are_weights, s, &squares);
    }
    if (count > 0)
        take_in(vector_load_some(x, count), are_weights, s, &squares);
    squares += neighbours(squares);
    squares += _mm256_permute2f128_ps(squares, squares, 1);
    s->limit = larger(s->limit, squares * (BYTE_LEVELS * BYTE_LEVELS / (LONGEST * LONGEST)));
}

/* Returns the line's `largest` in the even lanes, and its `limit` in the odd ones. */
ALWAYS_INLINE __m128 sizes_of(const float *x, size_t count, bool are_weights) {
    size_t whole = count - count % RUN_VALUES;
    sizes s = {0};
    for (size_t at = 0; at < whole; at += RUN_VALUES)
        take_in_run(x + at, RUN_VALUES, are_weights, &s);
    if (whole < count)
        take_in_run(x + whole, count - whole, are_weights, &s);
    vector both =
        larger(_mm256_unpacklo_ps(s.largest, s.limit), _mm256_unpackhi_ps(s.largest, s.limit));
    both = larger(both, _mm256_permute2f128_ps(both, both, 1));
    return _mm256_castps256_ps128(larger(both, _mm256_permute_ps(both, _MM_SHUFFLE(1, 0, 3, 2))));
}

/* For a line in each lane. Far from 1, a float cannot hold the squares. */
static inline vector levels_of(sizes s) {
    vector levels = _mm256_floor_ps(s.largest * BYTE_LEVELS / _mm256_sqrt_ps(s.limit));
    vector is_known = (vector)((s.largest > 0x1p-50f) & (s.largest < 0x1p50f));
    levels = _mm256_min_ps(levels, vector_repeat(BYTE_LEVELS));
    return _mm256_blendv_ps(vector_repeat(FEWEST_LEVELS), levels, is_known);
}

static byte_grid right_grid(const float *column, size_t k) {
    __m128 both = sizes_of(column, k, true);
    return (byte_grid){both[0],
                       (int)levels_of((sizes){vector_repeat(both[0]), vector_repeat(both[1])})[0]};
}

/* Makes LANES words of `count` floats, padded with zeros. */
ALWAYS_INLINE vector words_of(const float *x, size_t count, vector factor) {
    integers whole[4];
    UNROLLED for (size_t i = 0; i < 4; i++) {
        vector some = (i + 1) * LANES <= count ? vector_load(x + i * LANES)
                      : i * LANES < count      ? vector_load_some(x + i * LANES, count - i * LANES)
                                               : vector_repeat(0.0f);
        whole[i] = _mm256_cvtps_epi32(some * factor);
    }
    integers bytes = _mm256_packs_epi16(_mm256_packs_epi32(whole[0], whole[1]),
                                        _mm256_packs_epi32(whole[2], whole[3]));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    return (vector)_mm256_xor_si256(bytes, _mm256_set1_epi8((char)BYTE_ZERO));
}

ALWAYS_INLINE void row_to_words(const float *x, size_t k, vector factor, float *out) {
    for (; k >= sizeof(vector); k -= sizeof(vector), x += sizeof(vector), out += LANES)
        vector_store(out, words_of(x, sizeof(vector), factor));
    if (k > sizeof(vector) - 4)
        vector_store(out, words_of(x, k, factor));
    else if (k > 0)
        vector_store_some(out, words_of(x, k, factor), divide_up(k, 4));
}

/* A step takes long to work out, so LANES rows share that work. It is as in byte_scale_for. */
static void quantize_few(const matrix *a, size_t first, size_t rows, float *out, size_t stride) {
    const float *x = a->data + first * a->stride;
    float largest[LANES] = {0}, limit[LANES] = {0}, step[LANES], factor[LANES];
    for (size_t r = 0; r < rows; r++) {
        __m128 both = sizes_of(x + r * a->stride, a->columns, false);
        largest[r] = both[0];
        limit[r] = both[1];
    }
    sizes s = {vector_load(largest), vector_load(limit)};
    vector levels = levels_of(s), is_tiny = (vector)(s.largest < LEAST_BYTE_VALUE);
    vector nan_unless_finite = s.largest * 0.0f;
    vector_store(step, _mm256_andnot_ps(is_tiny, s.largest / levels) + nan_unless_finite);
    vector_store(factor, _mm256_andnot_ps(is_tiny, levels / s.largest));
    for (size_t r = 0; r < rows; r++, out += stride) {
        out[HEADER_STEP] = step[r];
        row_to_words(x + r * a->stride, a->columns, vector_repeat(factor[r]), out + BYTE_HEADER);
    }
}

static void quantize_left(const matrix *a, size_t begin, size_t end, float *out, size_t stride) {
    for (size_t first = begin; first < end; first += LANES)
        quantize_few(a, first, size_min(LANES, end - first), out + first * stride, stride);
}

static inline integers load_line(const float *line, size_t v) {
    return (integers)vector_load(line + v * LANES);
}

/* A run's sums start with what takes the left side's zero out again. They may wrap on the way. */
static void add_run_starts(float *words, size_t depth) {
    const integers zeros = _mm256_set1_epi8((char)BYTE_ZERO);
    float *start = words + depth * PANEL;
    for (size_t first = 0; first < depth; first += RUN_WORDS, start += PANEL) {
        for (size_t v = 0; v < PANEL / LANES; v++) {
            integers sums = _mm256_setzero_si256();
            for (size_t k = first; k < size_min(first + RUN_WORDS, depth); k++)
                sums = _mm256_sub_epi16(
                    sums, _mm256_maddubs_epi16(zeros, load_line(words + k * PANEL, v)));
            vector_store(start + v * LANES, (vector)sums);
        }
    }
}
