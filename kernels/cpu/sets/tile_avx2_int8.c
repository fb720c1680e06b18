/* Bytes with AVX2. Its instruction leaves sums of 16 bits, and widening each would cost as much as
 * multiplying. So the sums stay in 16 bits for a whole run of words, and the factors are scaled so
 * that they cannot overflow there.
 *
 * A lane adds up the products of 2 * RUN_WORDS bytes of each side. Read those bytes as two vectors:
 * their dot product is at most the product of their lengths, and 181 * 181 fits. Rounding lengthens
 * a vector by less than 3. */
#include "kernels/cpu/sets/vector_avx2.h"

#include "kernels/cpu/loops.h"
#include "kernels/cpu/tile.h"

#define LONGEST 178.0f
#define UNROLLED _Pragma("GCC unroll 8")

enum { RUN_VALUES = 4 * RUN_WORDS, VECTORS = PANEL / LANES };

/* So many are safe even if all values are the largest. */
enum { FEWEST_LEVELS = 31 };

static_assert(RUN_WORDS == 16, "LONGEST and FEWEST_LEVELS are worked out for vectors of 32");

typedef __m256i integers;

/* Choosing the grid. */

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

ALWAYS_INLINE byte_grid grid_of(const float *x, size_t count, bool are_weights) {
    size_t whole = count - count % RUN_VALUES;
    sizes s = {0};
    for (size_t at = 0; at < whole; at += RUN_VALUES)
        take_in_run(x + at, RUN_VALUES, are_weights, &s);
    if (whole < count)
        take_in_run(x + whole, count - whole, are_weights, &s);
    vector both =
        larger(_mm256_unpacklo_ps(s.largest, s.limit), _mm256_unpackhi_ps(s.largest, s.limit));
    both = larger(both, _mm256_permute2f128_ps(both, both, 1));
    both = larger(both, _mm256_permute_ps(both, _MM_SHUFFLE(1, 0, 3, 2)));
    float largest = both[0];
    if (!(largest > 0x1p-50f && largest < 0x1p50f)) /* a float cannot hold the squares */
        return (byte_grid){largest, FEWEST_LEVELS};
    int levels = (int)(largest * BYTE_LEVELS / sqrtf(both[1]));
    return (byte_grid){largest, levels < BYTE_LEVELS ? levels : BYTE_LEVELS};
}

static byte_grid left_grid(const float *x, size_t count) {
    return grid_of(x, count, false);
}

static byte_grid right_grid(const float *x, size_t count) {
    return grid_of(x, count, true);
}

/* The product. */

static inline integers load_line(const float *line, size_t v) {
    return (integers)vector_load(line + v * LANES);
}

/* A run's sums start with what takes the left side's zero out again. They may wrap on the way. */
static void add_run_starts(float *words, size_t depth) {
    const integers zeros = _mm256_set1_epi8((char)BYTE_ZERO);
    float *start = words + depth * PANEL;
    for (size_t first = 0; first < depth; first += RUN_WORDS, start += PANEL) {
        for (size_t v = 0; v < VECTORS; v++) {
            integers sums = _mm256_setzero_si256();
            for (size_t k = first; k < size_min(first + RUN_WORDS, depth); k++)
                sums = _mm256_sub_epi16(
                    sums, _mm256_maddubs_epi16(zeros, load_line(words + k * PANEL, v)));
            vector_store(start + v * LANES, (vector)sums);
        }
    }
}

/* Given the intrinsics, GCC 12 regroups the additions, and runs out of registers. */
static inline integers add_bytes(integers left, integers right, integers sums) {
    integers products;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
            : "+x"(sums), "=&x"(products)
            : "x"(left), "x"(right));
    return sums;
}

typedef integers tile_sums[TILE_ROWS][VECTORS];

#define EACH_SUM(r, v, rows)                                                                       \
    UNROLLED for (size_t r = 0; (r) < (rows); (r)++)                                               \
        UNROLLED for (size_t v = 0; (v) < VECTORS; (v)++)

ALWAYS_INLINE void add_word(const tile_args *t, size_t k, size_t rows, tile_sums sums) {
    EACH_SUM(r, v, rows) {
        integers left = (integers)vector_repeat(t->a[r * t->a_row_step + k]);
        sums[r][v] = add_bytes(left, load_line(t->b + k * PANEL, v), sums[r][v]);
    }
}

ALWAYS_INLINE void add_run(const tile_args *t, size_t run, size_t rows, tile_sums totals) {
    tile_sums sums;
    EACH_SUM(r, v, rows) {
        sums[r][v] = load_line(t->b + (t->depth + run) * PANEL, v);
    }
    size_t k = run * RUN_WORDS, end = size_min(k + RUN_WORDS, t->depth);
    for (; k + WORDS_PER_PREFETCH <= end; k += WORDS_PER_PREFETCH) {
        prefetch_far(address_beyond(t->ahead, k * (CACHE_LINE / WORDS_PER_PREFETCH)));
        UNROLLED for (size_t i = 0; i < WORDS_PER_PREFETCH; i++) {
            add_word(t, k + i, rows, sums);
        }
    }
    for (; k < end; k++)
        add_word(t, k, rows, sums);
    EACH_SUM(r, v, rows) {
        integers wide = _mm256_madd_epi16(sums[r][v], _mm256_set1_epi16(1));
        totals[r][v] = run > 0 ? _mm256_add_epi32(totals[r][v], wide) : wide;
    }
}

ALWAYS_INLINE void run_tile(const tile_args *tile, size_t rows) {
    const tile_args t = *tile;
    const float *left_steps = t.a - BYTE_HEADER + HEADER_STEP;
    const float *right_steps = t.b - (size_t)(BYTE_HEADER - HEADER_STEP) * PANEL;
    tile_sums totals;
    UNROLLED for (size_t r = 0; r < rows; r++) {
        prefetch_far(t.out + r * t.out_stride);
    }
    add_run(&t, 0, rows, totals);
    for (size_t run = 1; run * RUN_WORDS < t.depth; run++)
        add_run(&t, run, rows, totals);
    EACH_SUM(r, v, rows) {
        vector result = _mm256_cvtepi32_ps(totals[r][v]) * vector_load(right_steps + v * LANES) *
                        left_steps[r * t.a_row_step];
        if (t.start)
            result += vector_load(t.start + r * t.start_stride + v * LANES);
        vector_store(t.out + r * t.out_stride + v * LANES, t.relu ? vector_relu(result) : result);
    }
}

#define DEFINE_TILE(rows)                                                                          \
    static void tile_##rows(const tile_args *tile) {                                               \
        run_tile(tile, rows);                                                                      \
    }

DEFINE_TILE(1)
DEFINE_TILE(2)
DEFINE_TILE(3)
DEFINE_TILE(4)
DEFINE_TILE(5)
DEFINE_TILE(6)

const tile_set avx2_int8_tiles = {WORDS_OF_BOUNDED_BYTES,
                                  1,
                                  .run = {{tile_1, tile_2, tile_3, tile_4, tile_5, tile_6}},
                                  .left_grid = left_grid,
                                  .right_grid = right_grid,
                                  .add_run_starts = add_run_starts};
