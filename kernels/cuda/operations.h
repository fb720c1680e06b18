/* What the files of the CUDA back end share. Host code is C; only kernels and launchers are C++. */
#pragma once

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "base/memory.h"
#include "kernels/assumptions.h"

/* The widest load or store of a thread. */
enum { VECTOR_BYTES = 16 };

typedef struct {
    stream base;
    cudaStream_t queue;
    cudaEvent_t reached; /* where a follower waits */
    struct blas *blas;   /* NULL until it is needed, since some streams only copy */
    int generation;      /* the major number of the card's architecture */

    /* After a failure nothing more is queued, since it would run on results that never came. */
    bool failed;
    error failure;
} cuda_stream;

static inline cuda_stream *cuda_stream_of(stream *s) {
    return (cuda_stream *)s;
}

/* Turns a result into an error that says what clickd could not `action`. */
bool cuda_check(cudaError_t result, const char *action, error *err);

/* As cuda_check, but keeps the stream's first error for `synchronize`. */
bool cuda_stream_check(cuda_stream *s, cudaError_t result, const char *action);

/* Whether work may be queued: the stream has not failed, and its card is this thread's. */
bool cuda_stream_is_ready(cuda_stream *s);

/* The first opening that succeeds picks the card, and describes it. */
bool cuda_open_card(uint32_t turn, error *err);
extern char cuda_description[], cuda_uuid[];

/* CUDA starts every thread on card 0, so each entry point calls this before it calls CUDA. */
cudaError_t cuda_use_card(void);

bool cuda_query_generation(int *generation, error *err);
bool cuda_memory(size_t *free_bytes, size_t *all_bytes, error *err);
void *cuda_allocate(size_t bytes, error *err);
void *cuda_allocate_pinned(size_t bytes, error *err);
void cuda_release(void *memory);
void cuda_release_pinned(void *memory);

stream *cuda_stream_create(const backend *self, unsigned threads, error *err);
stream *cuda_urgent_stream_create(const backend *self, error *err);
void cuda_stream_destroy(stream *s);
void cuda_upload(stream *s, void *device, const void *pinned, size_t bytes);
void cuda_download(stream *s, void *pinned, const void *device, size_t bytes);
void cuda_follow(stream *s, stream *leader);
bool cuda_synchronize(stream *s, error *err);

graph *cuda_record(stream *s, void (*queue)(void *context), void *context, error *err);
void cuda_replay(stream *s, graph *g);
void cuda_graph_destroy(graph *g);

void cuda_lookup(stream *s, const lookup_args *args);

size_t cuda_find_keys_words(size_t ids);
void cuda_find_keys(stream *s, const find_keys_args *args);
void cuda_find_slots(stream *s, const find_slots_args *args);
size_t cuda_sort_uses_words(size_t ids, size_t sums);
void cuda_sort_uses(stream *s, const sort_uses_args *args);

/* Replaces each count, of one or more, by the sum of those before it. */
size_t cuda_running_sums_words(size_t count);
void cuda_running_sums(stream *s, uint32_t *counts, size_t count, uint32_t *scratch);

size_t cuda_packed_perceptron_floats(const perceptron_shape *shape);
void cuda_pack_perceptron(stream *s, const perceptron_shape *shape,
                          const perceptron_weights *weights, float *storage);
size_t cuda_perceptron_scratch_floats(const perceptron_shape *shape, uint32_t rows);
void cuda_perceptron(stream *s, const perceptron_args *args);

size_t cuda_product_floats(uint32_t m, uint32_t k, uint32_t n);
size_t cuda_packed_floats(uint32_t rows, uint32_t columns, precision_kind precision);
matrix cuda_pack(stream *s, matrix b, precision_kind precision, float *storage);
void cuda_gemm(stream *s, const gemm_args *args);
void cuda_copy_rows(stream *s, const copy_rows_args *args);
void cuda_gather_sum(stream *s, const gather_sum_args *args);
void cuda_pair_dot(stream *s, const pair_dot_args *args);
void cuda_map(stream *s, const map_args *args);
void cuda_column_sum(stream *s, const column_sum_args *args);
void cuda_normalize(stream *s, const normalize_args *args);
void cuda_logloss(stream *s, const logloss_args *args);
void cuda_optimize(stream *s, const optimize_args *args);

#ifdef __cplusplus
}
#endif
