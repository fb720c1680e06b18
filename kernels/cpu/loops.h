/* The inner loops of all but the products' tile. They are compiled for each instruction set, and
 * give the same bits on all, since each lane does what the formula says and no more. */
#pragma once

#include "base/memory.h"
#include "base/prefetch.h"
#include "kernels/backend.h"

/* An output may be an input itself, but never overlaps one in part. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* For a function whose arguments are constants where it is called, so that its loops vectorise. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* For long bodies. With a sanitizer's checks in each copy, they would take minutes to compile. */
#ifdef __SANITIZE_ADDRESS__
#define UNROLL(times)
#else
#define PRAGMA(text) _Pragma(#text)
#define UNROLL(times) PRAGMA(GCC unroll times)
#endif

/* Sums of rows run over this many columns at a time, which is few enough to stay in registers. */
enum { CHUNK = 16 };

/* Units of work. In training, normalize takes a group's rows instead. */
enum { SUMMED_COLUMNS = 4 * CHUNK, NORMALIZED_COLUMNS = 128, NORMALIZED_ROWS = 64 };

static inline const float *operand_row(const operand *o, size_t row) {
    return o->data + (o->rows ? o->rows[row] : row) * o->stride;
}

/* How large some floats are. A NaN among them counts as the largest. */
typedef struct {
    float largest; /* without its sign */
    bool has_negative;
} extent;

typedef struct {
    /* As `map`, on this thread. No operand is NULL or has `one_column`. */
    void (*map_block)(const map_args *block);
    range_function *optimize, *column_sum, *copy_rows, *gather_sum;
    range_function *pair_sum, *each_pair, *each_pair_gradient, *normalize, *fold_statistics;

    /* Word i of each of CHUNK lines, side by side, becomes line i of `out`. */
    void (*transpose)(const float *const *lines, size_t words, float *out);

    extent (*measure)(const float *x, size_t count);

    /* Byte i = x[i] * factor, rounded, plus `zero`. Pads the last word with bytes of 0. */
    void (*to_bytes)(const float *x, size_t count, float factor, int zero, float *out);
    int32_t (*sum_bytes)(const float *words, size_t count); /* as signed ones */
} loop_set;

extern const loop_set portable_loops, avx2_loops, avx512_loops;
