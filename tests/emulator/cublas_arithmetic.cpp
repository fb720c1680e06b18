/* Computes a product: sums in fp32, then the bias, then ReLU, then one rounding. */
#include "tests/emulator/cublas.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cmath>

using namespace emulator;

namespace {

float load(const void *data, cudaDataType type, size_t at) {
    if (type == CUDA_R_16F)
        return __half2float(static_cast<const __half *>(data)[at]);
    if (type == CUDA_R_16BF)
        return __bfloat162float(static_cast<const __nv_bfloat16 *>(data)[at]);
    return static_cast<const float *>(data)[at];
}

void store(void *data, cudaDataType type, size_t at, float value) {
    if (type == CUDA_R_16F)
        static_cast<__half *>(data)[at] = __float2half_rn(value);
    else if (type == CUDA_R_16BF)
        static_cast<__nv_bfloat16 *>(data)[at] = __float2bfloat16_rn(value);
    else
        static_cast<float *>(data)[at] = value;
}

float element(const product &p, int matrix, int32_t operation, size_t row, size_t column) {
    auto leading = static_cast<size_t>(p.layouts[matrix].leading);
    return load(p.data[matrix], p.layouts[matrix].type,
                operation == CUBLAS_OP_N ? column * leading + row : row * leading + column);
}

/* Both sides are known to be in bounds, so sanitizers would only keep this from vectorising. */
__attribute__((no_sanitize("address", "undefined"))) void
add_scaled(float *__restrict sums, const float *__restrict column, float scale, size_t count) {
    for (size_t i = 0; i < count; i++)
        sums[i] += column[i] * scale;
}

/* With a beta of 0, C is not read: it may hold NaN. A card's maximum prefers a number to NaN. */
float finish(const product &p, float sum, size_t row, size_t column) {
    float value = p.alpha * sum;
    if (p.beta != 0.0f)
        value += p.beta * element(p, MATRIX_C, CUBLAS_OP_N, row, column);
    if (p.how.epilogue & CUBLASLT_EPILOGUE_BIAS)
        value += load(p.how.bias, p.layouts[MATRIX_D].type, row);
    return p.how.epilogue & CUBLASLT_EPILOGUE_RELU && !(value > 0.0f) ? 0.0f : value;
}

} // namespace

void emulator::multiply(const product &p) {
    const layout &first = p.layouts[MATRIX_A], &out = p.layouts[MATRIX_D];
    size_t m = out.rows, k = p.how.a_operation == CUBLAS_OP_N ? first.columns : first.rows;
    bool wrong = first.type != CUDA_R_32F && fault_is("wrong_16_bit_products");
    std::vector<float> a(m * k), sums(m);
    for (size_t depth = 0; depth < k; depth++)
        for (size_t row = 0; row < m; row++)
            a[depth * m + row] = element(p, MATRIX_A, p.how.a_operation, row, depth);
    for (size_t column = 0; column < out.columns; column++) {
        std::fill(sums.begin(), sums.end(), wrong ? 1.0f : 0.0f);
        for (size_t depth = 0; depth < k; depth++)
            add_scaled(sums.data(), &a[depth * m],
                       element(p, MATRIX_B, p.how.b_operation, depth, column), m);
        for (size_t row = 0; row < m; row++)
            store(const_cast<void *>(p.data[MATRIX_D]), out.type,
                  column * static_cast<size_t>(out.leading) + row,
                  finish(p, sums[row], row, column));
    }
}
