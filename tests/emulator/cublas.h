/* What the stand-in for cuBLASLt keeps behind its opaque descriptors. */
#pragma once

#include "tests/emulator/internal.h"

#include <cublasLt.h>

namespace emulator {

/* Stored by columns. */
struct layout {
    cudaDataType type;
    uint64_t rows, columns;
    int64_t leading;

    size_t element_bytes() const {
        return type == CUDA_R_32F ? 4 : 2;
    }

    size_t leading_bytes() const {
        return static_cast<size_t>(leading) * element_bytes();
    }
};

/* Members have the types and the defaults that cublasLt.h gives their attributes. */
struct operation {
    cublasComputeType_t sums;
    cudaDataType scales;
    int32_t a_operation = CUBLAS_OP_N, b_operation = CUBLAS_OP_N;
    uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    const void *bias = nullptr;
    int32_t bias_type = -1;
};

enum { MATRIX_A, MATRIX_B, MATRIX_C, MATRIX_D, MATRICES };

struct preference {
    uint64_t workspace_bytes = 0;
    uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
    uint32_t alignments[MATRICES] = {256, 256, 256, 256};
};

inline layout *inside(cublasLtMatrixLayout_t handle) {
    return reinterpret_cast<layout *>(handle);
}

inline operation *inside(cublasLtMatmulDesc_t handle) {
    return reinterpret_cast<operation *>(handle);
}

inline preference *inside(cublasLtMatmulPreference_t handle) {
    return reinterpret_cast<preference *>(handle);
}

inline cublasStatus_t refuse(const char *reason, cublasStatus_t status) {
    refuse(reason);
    return status;
}

/* D = epilogue(alpha op(A) op(B) + beta C). */
struct product {
    operation how;
    layout layouts[MATRICES];
    const void *data[MATRICES];
    float alpha, beta;
};

/* Computes one that has been checked. */
void multiply(const product &p);

} // namespace emulator
