/* Matrix products by cuBLASLt. */
#pragma once

#include "kernels/cuda/operations.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As a `matrix`, but `stride` counts elements of the precision that they are stored in. */
typedef struct {
    const void *data;
    size_t stride;
    bool transposed;
} blas_factor;

/* out[m, n] = a[m, k] b[k, n], summed in fp32 and in a fixed order. No size is 0. */
typedef struct {
    uint32_t m, k, n;
    blas_factor a, b;
    precision_kind factors, results; /* as stored; the second is the first, or fp32 */
    void *out;
    size_t out_stride;
    bool add_to_out;
    const void *bias; /* NULL, or n elements like the results, at a multiple of VECTOR_BYTES */
    bool relu;        /* needs a bias, and may turn NaN into 0 */
    bool may_split;   /* k may be split, at the price of a second kernel */
} blas_product;

/* For the card that has just been opened, on one thread at a time. */
bool blas_start(error *err);

/* Gives the stream all that its products need, if it lacks that. It allocates, so a stream that
 * records must call it beforehand. */
bool blas_prepare(cuda_stream *s);
void blas_close(cuda_stream *s);

void blas_multiply(cuda_stream *s, const blas_product *p);

#ifdef __cplusplus
}
#endif
