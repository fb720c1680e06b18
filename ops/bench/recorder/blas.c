/* The recorder's cuBLASLt. A product counts as one launch, though it may take several kernels. */
#include "ops/bench/recorder/record.h"

#include <cublasLt.h>
#include <stddef.h>

static cublasStatus_t counted(void) {
    record_call();
    return CUBLAS_STATUS_SUCCESS;
}

#define ONLY_COUNTED(name, ...)                                                                    \
    cublasStatus_t name(__VA_ARGS__) {                                                             \
        return counted();                                                                          \
    }

/* The plug-in tells by a handle that is not NULL that it has made one. */
#define CREATES(name, handle_type, ...)                                                            \
    cublasStatus_t name(handle_type(*made), ##__VA_ARGS__) {                                       \
        static max_align_t anything;                                                               \
        *made = (handle_type)(void *)&anything;                                                    \
        return counted();                                                                          \
    }

const char *cublasLtGetStatusString(cublasStatus_t status) {
    return "the recorder refused a call";
}

CREATES(cublasLtCreate, cublasLtHandle_t)

CREATES(cublasLtMatrixLayoutCreate, cublasLtMatrixLayout_t, cudaDataType type, uint64_t rows,
        uint64_t columns, int64_t leading)
ONLY_COUNTED(cublasLtMatrixLayoutDestroy, cublasLtMatrixLayout_t layout)

CREATES(cublasLtMatmulDescCreate, cublasLtMatmulDesc_t, cublasComputeType_t sums,
        cudaDataType_t scales)
ONLY_COUNTED(cublasLtMatmulDescDestroy, cublasLtMatmulDesc_t product)
ONLY_COUNTED(cublasLtMatmulDescSetAttribute, cublasLtMatmulDesc_t product,
             cublasLtMatmulDescAttributes_t attribute, const void *value, size_t size)

CREATES(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreference_t)
ONLY_COUNTED(cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreference_t preference)
ONLY_COUNTED(cublasLtMatmulPreferenceSetAttribute, cublasLtMatmulPreference_t preference,
             cublasLtMatmulPreferenceAttributes_t attribute, const void *value, size_t size)

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int most,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int *count) {
    results[0] = (cublasLtMatmulHeuristicResult_t){.state = CUBLAS_STATUS_SUCCESS};
    *count = 1;
    return counted();
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
    record_launch(stream);
    return CUBLAS_STATUS_SUCCESS;
}
