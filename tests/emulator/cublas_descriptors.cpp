/* cuBLASLt's descriptors, with the attributes that clickd could have a use for. */
#include "tests/emulator/cublas.h"

#include <cstring>

using namespace emulator;

namespace {

template <typename Handle, typename Content>
cublasStatus_t create(Handle *handle, const Content &content) {
    *handle = reinterpret_cast<Handle>(new Content(content));
    return CUBLAS_STATUS_SUCCESS;
}

template <typename Handle> cublasStatus_t destroy(Handle handle) {
    delete inside(handle);
    return CUBLAS_STATUS_SUCCESS;
}

template <typename Value> cublasStatus_t set(Value *attribute, const void *value, size_t bytes) {
    if (!value || bytes != sizeof *attribute)
        return refuse("an attribute's value has the wrong size", CUBLAS_STATUS_INVALID_VALUE);
    memcpy(attribute, value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

} // namespace

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld) {
    return create(matLayout, layout{type, rows, cols, ld});
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
    return destroy(matLayout);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc,
                                        cublasComputeType_t computeType, cudaDataType_t scaleType) {
    return create(matmulDesc, operation{computeType, scaleType});
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
    return destroy(matmulDesc);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes) {
    operation *how = inside(matmulDesc);
    switch (attr) {
    case CUBLASLT_MATMUL_DESC_TRANSA:
        return set(&how->a_operation, buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_TRANSB:
        return set(&how->b_operation, buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE:
        return set(&how->epilogue, buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER:
        return set(&how->bias, buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE:
        return set(&how->bias_type, buf, sizeInBytes);
    default:
        return refuse("this attribute is not emulated", CUBLAS_STATUS_NOT_SUPPORTED);
    }
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref) {
    return create(pref, preference{});
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
    return destroy(pref);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes) {
    preference *wishes = inside(pref);
    switch (attr) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES:
        return set(&wishes->workspace_bytes, buf, sizeInBytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK:
        return set(&wishes->reductions, buf, sizeInBytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES:
        return set(&wishes->alignments[attr - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], buf,
                   sizeInBytes);
    default:
        return refuse("this preference is not emulated", CUBLAS_STATUS_NOT_SUPPORTED);
    }
}
