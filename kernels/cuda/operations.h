/* What the files of the CUDA back end share. Host code is C; only kernels and launchers are C++. */
#pragma once

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "base/memory.h"
#include "kernels/assumptions.h"

typedef struct {
    stream base;
    cudaStream_t queue;
    cudaEvent_t reached; /* where a follower waits */
    struct cublasContext *blas;
    void *workspace;
    int generation; /* the major number of the card's architecture */

    /* After a failure nothing more is queued, since it would run on results that never came. */
    bool failed;
    error failure;
} cuda_stream;

static inline cuda_stream *cuda_stream_of(stream *s) {
    return (cuda_stream *)s;
}

/* Cards before sm_80 have no bf16 arithmetic. There a factor is rounded but stays fp32, as on the
 * CPU, which gives the same products at the speed of fp32. */
static inline bool cuda_stores_16_bits(const cuda_stream *s, precision_kind precision) {
    return precision == PRECISION_FP16 || (precision == PRECISION_BF16 && s->generation >= 8);
}

/* Turns a result into an error that says what clickd could not `action`. */
bool cuda_check(cudaError_t result, const char *action, error *err);

/* As cuda_check, but keeps the stream's first error for `synchronize`. */
bool cuda_stream_check(cuda_stream *s, cudaError_t result, const char *action);

void cuda_release(void *memory);

stream *cuda_stream_create(const backend *self, unsigned threads, error *err);
void cuda_stream_destroy(stream *s);
void cuda_upload(stream *s, void *device, const void *pinned, size_t bytes);
void cuda_download(stream *s, void *pinned, const void *device, size_t bytes);
void cuda_follow(stream *s, stream *leader);
bool cuda_synchronize(stream *s, error *err);

/* out = a b, or out += a b, by cuBLAS. No size may be 0, and both are packed to one precision. */
void cuda_multiply(cuda_stream *s, const gemm_args *args, bool add_to_out);
void cuda_close_blas(cuda_stream *s);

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
