/* A stand-in for the few cuBLAS calls that clickd makes. It checks the arguments as cuBLAS does,
 * and also what cuBLAS takes on trust: bounds, aliasing, and the conditions for repeatable bits. */
#include "tests/emulator/internal.h"

#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <vector>

using namespace emulator;

struct cublasContext {
    cudaStream_t stream;
    void *workspace;
};

namespace {

/* A [rows, columns] matrix, stored by columns unless transposed. */
struct operand {
    const void *data;
    cudaDataType type;
    int rows, columns, leading;
    bool transposed;

    float at(size_t row, size_t column) const {
        size_t i = transposed ? row * leading + column : column * leading + row;
        if (type == CUDA_R_16F)
            return __half2float(static_cast<const __half *>(data)[i]);
        if (type == CUDA_R_16BF)
            return __bfloat162float(static_cast<const __nv_bfloat16 *>(data)[i]);
        return static_cast<const float *>(data)[i];
    }

    size_t element_bytes() const {
        return type == CUDA_R_32F ? sizeof(float) : sizeof(__half);
    }

    bool is_in_device_memory() const {
        size_t length = transposed ? columns : rows, lines = transposed ? rows : columns;
        size_t elements = (lines - 1) * leading + length;
        return is_allocated(memory_kind::device, data, elements * element_bytes());
    }

    bool is_well_formed() const {
        return rows > 0 && columns > 0 && leading >= (transposed ? columns : rows);
    }
};

/* c = alpha a b + beta c. */
struct product {
    operand a, b, c;
    float alpha, beta;
};

cudaError_t check(const product &p) {
    for (const operand &m : {p.a, p.b, p.c}) {
        if (!m.is_well_formed())
            return refuse("a product has a size below 1, or a leading dimension that is too small");
        if (!m.is_in_device_memory())
            return refuse("a product's matrix is not within live device memory");
    }
    if (p.c.data == p.a.data || p.c.data == p.b.data)
        return refuse("a product overwrites its own input");
    return cudaSuccess;
}

/* Both sides are known to be in bounds, so sanitizers would only keep this from vectorising. */
__attribute__((no_sanitize("address", "undefined"))) void
add_scaled(float *__restrict sums, const float *__restrict column, float scale, size_t count) {
    for (size_t i = 0; i < count; i++)
        sums[i] += column[i] * scale;
}

/* With a beta of 0, c is not read: it may hold NaN. */
void multiply(const product &p) {
    size_t m = p.c.rows, n = p.c.columns, k = p.a.columns;
    std::vector<float> a(m * k), sums(m);
    for (size_t depth = 0; depth < k; depth++)
        for (size_t row = 0; row < m; row++)
            a[depth * m + row] = p.a.at(row, depth);
    for (size_t column = 0; column < n; column++) {
        std::fill(sums.begin(), sums.end(), 0.0f);
        for (size_t depth = 0; depth < k; depth++)
            add_scaled(sums.data(), &a[depth * m], p.b.at(depth, column), m);
        float *c = static_cast<float *>(const_cast<void *>(p.c.data)) + column * p.c.leading;
        for (size_t row = 0; row < m; row++)
            c[row] = p.alpha * sums[row] + (p.beta == 0.0f ? 0.0f : p.beta * c[row]);
    }
}

cublasStatus_t status_of(cudaError_t result) {
    return result == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

/* By cuBLAS's manual, they are fastest where each line starts at a multiple of 16 bytes. */
bool suits_tensor_cores(const operand &m) {
    return m.type != CUDA_R_32F && m.leading % 8 == 0;
}

cublasStatus_t queue_product(cublasHandle_t handle, const product &p) {
    if (!handle->workspace)
        return status_of(
            refuse("a product without a workspace of its own may not repeat its bits"));
    if (cudaError_t result = check(p))
        return status_of(result);
    counters.launches++;
    counters.products++;
    counters.tensor_products += suits_tensor_cores(p.a) && suits_tensor_cores(p.b);
    return status_of(enqueue(handle->stream, [p](uint64_t) {
        cudaError_t result = check(p);
        if (result == cudaSuccess)
            multiply(p);
        return result;
    }));
}

/* The rows of the manual's table that have 16-bit factors and fp32 sums and results. */
cudaError_t check_types(const product &p, cublasComputeType_t sums, cublasGemmAlgo_t algorithm) {
    if (p.a.type != p.b.type || (p.a.type != CUDA_R_16F && p.a.type != CUDA_R_16BF))
        return refuse("a product's factors are not both fp16 or both bf16");
    if (p.c.type != CUDA_R_32F || sums != CUBLAS_COMPUTE_32F || algorithm != CUBLAS_GEMM_DEFAULT)
        return refuse("only fp32 sums and results, by the default algorithm, are emulated");
    if (p.a.type == CUDA_R_16BF && architecture() < 80)
        return refuse("a card before sm_80 has no bf16 products");
    for (const operand &m : {p.a, p.b})
        if (reinterpret_cast<uintptr_t>(m.data) % 16 != 0)
            return refuse("a 16-bit factor does not start at a multiple of 16 bytes");
    return cudaSuccess;
}

} // namespace

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    if (fault_is("cublasCreate"))
        return CUBLAS_STATUS_ALLOC_FAILED;
    *handle = new cublasContext{};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t mode) {
    return status_of(mode == CUBLAS_DEFAULT_MATH ? cudaSuccess : refuse("only fp32 is emulated"));
}

/* As with the real one, this resets the workspace. */
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
    *handle = {streamId, nullptr};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes) {
    locked guard(lock);
    if (!is_allocated(memory_kind::device, workspace, workspaceSizeInBytes))
        return status_of(refuse("a workspace is not within live device memory"));
    handle->workspace = workspace;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t transa,
                           cublasOperation_t transb, int m, int n, int k, const float *alpha,
                           const float *A, int lda, const float *B, int ldb, const float *beta,
                           float *C, int ldc) {
    locked guard(lock);
    if (fault_is("cublasSgemm"))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    return queue_product(handle, {{A, CUDA_R_32F, m, k, lda, transa != CUBLAS_OP_N},
                                  {B, CUDA_R_32F, k, n, ldb, transb != CUBLAS_OP_N},
                                  {C, CUDA_R_32F, m, n, ldc, false},
                                  *alpha,
                                  *beta});
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void *alpha,
                            const void *A, cudaDataType Atype, int lda, const void *B,
                            cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo) {
    locked guard(lock);
    if (fault_is("cublasGemmEx"))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    product p = {{A, Atype, m, k, lda, transa != CUBLAS_OP_N},
                 {B, Btype, k, n, ldb, transb != CUBLAS_OP_N},
                 {C, Ctype, m, n, ldc, false},
                 *static_cast<const float *>(alpha),
                 *static_cast<const float *>(beta)};
    if (check_types(p, computeType, algo) != cudaSuccess)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    return queue_product(handle, p);
}

const char *cublasGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_INVALID_VALUE ? "invalid value" : "emulated fault";
}
