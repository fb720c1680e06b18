/* What the files of the CPU back end share. */
#pragma once

#include "base/threads/thread_pool.h"
#include "kernels/assumptions.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/tile.h"

typedef struct {
    backend table;
    const loop_set *loops;
    const tile_set *tiles[PRECISION_COUNT];
} cpu_variant;

static inline const cpu_variant *cpu_variant_of(const stream *s) {
    return (const cpu_variant *)s->backend;
}

typedef struct {
    stream base;
    thread_pool *pool;
    unsigned threads;
} cpu_stream;

stream *cpu_stream_create(const backend *self, unsigned threads, error *err);
void cpu_stream_destroy(stream *s);

/* Calls `run` on ranges that cover [0, count), on several threads if `cost`, a rough count of the
 * floats that one index touches, makes that worth it. Outputs are split, never a sum. */
void cpu_split(stream *s, size_t count, size_t cost, range_function *run, const void *args);

/* An odd k is padded with these. Their product is -0, and adding that changes no float. */
#define LEFT_PADDING 0.0f
#define RIGHT_PADDING (-0.0f)

typedef struct {
    float step, factor; /* each is 1 over the other */
} byte_scale;

/* If the grid's `largest` is not finite, the step is NaN. */
byte_scale byte_scale_for(byte_grid grid);

/* The second of the two lines of `m` that make a word, if there is one. */
static inline const float *second_line(const matrix *m, size_t lines, size_t word) {
    return 2 * word + 1 < lines ? m->data + (2 * word + 1) * m->stride : NULL;
}

/* The product's left side as words of that kind, in its scratch unless they are that already. The
 * result's columns count words, and its data points past the first header. */
matrix left_side_as(stream *s, const gemm_args *g, word_kind words);

size_t cpu_packed_floats(uint32_t rows, uint32_t columns, precision_kind precision);
matrix cpu_pack(stream *s, matrix b, precision_kind precision, float *storage);
void cpu_gemm(stream *s, const gemm_args *args);
void cpu_map(stream *s, const map_args *args);
