/* What the files of the CPU back end share. */
#pragma once

#include "base/threads/thread_pool.h"
#include "kernels/backend.h"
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
void cpu_split(stream *s, size_t count, size_t cost, cpu_range_function *run, const void *args);

size_t cpu_packed_floats(uint32_t rows, uint32_t columns, precision_kind precision);
matrix cpu_pack(stream *s, matrix b, precision_kind precision, float *storage);
void cpu_gemm(stream *s, const gemm_args *args);

void cpu_copy_rows(stream *s, const copy_rows_args *args);
void cpu_gather_sum(stream *s, const gather_sum_args *args);
void cpu_pair_dot(stream *s, const pair_dot_args *args);

void cpu_map(stream *s, const map_args *args);
void cpu_column_sum(stream *s, const column_sum_args *args);
void cpu_normalize(stream *s, const normalize_args *args);
void cpu_logloss(stream *s, const logloss_args *args);
void cpu_optimize(stream *s, const optimize_args *args);
