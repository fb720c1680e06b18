/* The wrapper of cuBLAS. It repeats its bits only if each stream has a handle and a workspace of
 * its own. A stream gets them at its first product, since some streams only copy. */
#include "kernels/cuda/operations.h"

#include <cublas_v2.h>
#include <limits.h>

static bool check(cuda_stream *s, cublasStatus_t status, const char *action) {
    if (status != CUBLAS_STATUS_SUCCESS && !s->failed) {
        s->failed = true;
        error_set(&s->failure, ERROR_FAILED, "cannot %s: %s (cuBLAS status %d)", action,
                  cublasGetStatusString(status), status);
    }
    return !s->failed;
}

/* The sizes are those that cuBLAS's manual recommends. */
static bool add_workspace(cuda_stream *s) {
    size_t bytes = (size_t)(s->generation >= 9 ? 32 : 4) << 20;
    return cuda_stream_check(s, cudaMalloc(&s->workspace, bytes), "allocate cuBLAS's workspace") &&
           check(s, cublasSetWorkspace(s->blas, s->workspace, bytes), "set cuBLAS's workspace");
}

/* The default mode is true fp32: TF32 has to be asked for. Setting the stream resets the workspace,
 * so it comes first. */
static bool open_blas(cuda_stream *s) {
    cublasHandle_t handle;
    if (!check(s, cublasCreate(&handle), "start cuBLAS"))
        return false;
    s->blas = handle;
    return check(s, cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH), "set cuBLAS's precision") &&
           check(s, cublasSetStream(handle, s->queue), "set cuBLAS's stream") && add_workspace(s);
}

void cuda_close_blas(cuda_stream *s) {
    if (s->blas)
        (void)cublasDestroy(s->blas);
    cuda_release(s->workspace);
}

/* A size that does not fit becomes one that cuBLAS refuses. */
static int to_int(size_t size) {
    return size <= INT_MAX ? (int)size : -1;
}

/* A single line's stride is never used, but cuBLAS still wants it to span the line. */
static int leading_dimension(size_t lines, size_t length, size_t stride) {
    return to_int(lines == 1 ? length : stride);
}

static int leading_dimension_of(const matrix *m) {
    return m->transposed ? leading_dimension(m->columns, m->rows, m->stride)
                         : leading_dimension(m->rows, m->columns, m->stride);
}

static cublasOperation_t operation_of(const matrix *m) {
    return m->transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/* cuBLAS reads by columns, so it sees each of our matrices transposed: out' = b' a'. */
static cublasStatus_t queue_product(cuda_stream *s, const gemm_args *args, float kept) {
    const matrix *a = &args->a, *b = &args->b;
    const float one = 1.0f;
    int m = to_int(a->rows), k = to_int(a->columns), n = to_int(b->columns);
    int a_leading = leading_dimension_of(a), b_leading = leading_dimension_of(b);
    int out_leading = leading_dimension(a->rows, b->columns, args->out_stride);
    if (!cuda_stores_16_bits(s, b->precision))
        return cublasSgemm(s->blas, operation_of(b), operation_of(a), n, m, k, &one, b->data,
                           b_leading, a->data, a_leading, &kept, args->out, out_leading);
    cudaDataType type = b->precision == PRECISION_FP16 ? CUDA_R_16F : CUDA_R_16BF;
    return cublasGemmEx(s->blas, operation_of(b), operation_of(a), n, m, k, &one, b->data, type,
                        b_leading, a->data, type, a_leading, &kept, args->out, CUDA_R_32F,
                        out_leading, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

void cuda_multiply(cuda_stream *s, const gemm_args *args, bool add_to_out) {
    assert(args->a.rows > 0 && args->a.columns > 0 && args->b.columns > 0);
    /* This may be the calling thread's first use of CUDA, and cuBLAS expects a current context. */
    if (!cuda_stream_check(s, cudaSetDevice(0), "use the GPU") || (!s->blas && !open_blas(s)))
        return;
    check(s, queue_product(s, args, add_to_out ? 1.0f : 0.0f), "multiply on the GPU");
}
