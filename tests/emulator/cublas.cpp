/* A stand-in for cuBLASLt's products. It checks the arguments as cuBLASLt does, and also what
 * cuBLASLt takes on trust: bounds, overlaps, alignment, and the conditions for repeatable bits.
 *
 * Its heuristic returns the most demanding algorithm that the preferences allow. So a preference
 * that promises more than the caller keeps always shows. */
#include "tests/emulator/cublas.h"

#include <algorithm>
#include <cstring>

using namespace emulator;

struct cublasLtContext {
    int card;
};

namespace {

constexpr size_t VECTOR_BYTES = 16, WORKSPACE_ALIGNMENT = 256;

/* What a cublasLtMatmulAlgo_t demands. */
struct algorithm {
    uint64_t workspace_bytes;
    uint32_t pointer_alignments[MATRICES], line_alignments[MATRICES];
    uint32_t reductions;
};

static_assert(sizeof(algorithm) <= sizeof(cublasLtMatmulAlgo_t));

bool is_multiple(const void *address, size_t bytes) {
    return reinterpret_cast<uintptr_t>(address) % bytes == 0;
}

bool has_bias(const product &p) {
    return p.how.epilogue & CUBLASLT_EPILOGUE_BIAS;
}

bool sizes_agree(const product &p) {
    const auto &[a, b, c, d] = p.layouts;
    bool a_plain = p.how.a_operation == CUBLAS_OP_N, b_plain = p.how.b_operation == CUBLAS_OP_N;
    return (a_plain ? a.rows : a.columns) == d.rows &&
           (b_plain ? b.columns : b.rows) == d.columns &&
           (a_plain ? a.columns : a.rows) == (b_plain ? b.rows : b.columns) && c.rows == d.rows &&
           c.columns == d.columns;
}

/* The rows of the manual's table that have real factors and CUBLAS_COMPUTE_32F. */
const char *unsupported_types(const product &p) {
    const auto &[a, b, c, d] = p.layouts;
    if (p.how.sums != CUBLAS_COMPUTE_32F || p.how.scales != CUDA_R_32F)
        return "only sums and scales in true fp32 are emulated";
    if (a.type != b.type || (a.type != CUDA_R_32F && a.type != CUDA_R_16F && a.type != CUDA_R_16BF))
        return "a product's factors are not both fp32, both fp16 or both bf16";
    if (c.type != d.type || (d.type != a.type && d.type != CUDA_R_32F))
        return "a product's results are neither fp32 nor of its factors' type";
    if (a.type == CUDA_R_16BF && architecture() < 80)
        return "a card before sm_80 has no bf16 products";
    if (p.how.epilogue & ~uint32_t{CUBLASLT_EPILOGUE_RELU_BIAS | CUBLASLT_EPILOGUE_DEFAULT})
        return "only the epilogues with a bias and ReLU are emulated";
    if (has_bias(p) && p.how.bias_type != -1 && p.how.bias_type != d.type)
        return "a bias is not of its product's results' type";
    return nullptr;
}

cublasStatus_t check_descriptors(cublasLtHandle_t handle, const product &p) {
    if (handle->card != use_card())
        return refuse("a cuBLASLt handle is from another card than the thread's",
                      CUBLAS_STATUS_EXECUTION_FAILED);
    for (const layout &m : p.layouts)
        if (m.rows == 0 || m.columns == 0 || m.leading < static_cast<int64_t>(m.rows))
            return refuse("a product has a size of 0, or a leading dimension that is too small",
                          CUBLAS_STATUS_INVALID_VALUE);
    if (!sizes_agree(p))
        return refuse("a product's sizes disagree", CUBLAS_STATUS_INVALID_VALUE);
    const char *reason = unsupported_types(p);
    return reason ? refuse(reason, CUBLAS_STATUS_NOT_SUPPORTED) : CUBLAS_STATUS_SUCCESS;
}

/* No preference covers the bias, and some real kernels fault on one that is aligned any less. */
const char *unmet_demand(const product &p, const algorithm &chosen) {
    for (size_t i = 0; i < MATRICES; i++) {
        if (!is_multiple(p.data[i], chosen.pointer_alignments[i]))
            return "a matrix is less aligned than its algorithm was promised";
        if (p.layouts[i].leading_bytes() % chosen.line_alignments[i] != 0)
            return "a leading dimension does not suit an algorithm that was chosen for another";
    }
    if (has_bias(p) && !is_multiple(p.how.bias, VECTOR_BYTES))
        return "a bias does not start at a multiple of 16 bytes";
    if (chosen.reductions & ~uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE})
        return "an algorithm may join a split sum in place, or in the results' precision";
    return nullptr;
}

size_t span_of(const layout &m) {
    return (m.columns - 1) * m.leading_bytes() + m.rows * m.element_bytes();
}

/* Two matrices may take turns along the lines of a larger one. */
bool overwrites(const product &p, int factor) {
    const layout &in = p.layouts[factor], &out = p.layouts[MATRIX_D];
    auto read = reinterpret_cast<uintptr_t>(p.data[factor]);
    auto written = reinterpret_cast<uintptr_t>(p.data[MATRIX_D]);
    if (read + span_of(in) <= written || written + span_of(out) <= read)
        return false;
    size_t line = std::max(in.leading_bytes(), out.leading_bytes());
    size_t ahead = (written % line + line - read % line) % line;
    return in.leading_bytes() != out.leading_bytes() || ahead < in.rows * in.element_bytes() ||
           ahead + out.rows * out.element_bytes() > line;
}

/* Checked again when the product runs, since memory may have been released by then. */
cudaError_t check_memory(const product &p, const void *workspace, size_t workspace_bytes) {
    const layout &out = p.layouts[MATRIX_D];
    for (size_t i = 0; i < MATRICES; i++)
        if (!is_allocated(memory_kind::device, p.data[i], span_of(p.layouts[i])))
            return refuse("a product's matrix is not within live device memory");
    if (has_bias(p) &&
        !is_allocated(memory_kind::device, p.how.bias, out.rows * out.element_bytes()))
        return refuse("a product's bias is not within live device memory");
    if (workspace_bytes > 0 && (!is_multiple(workspace, WORKSPACE_ALIGNMENT) ||
                                !is_allocated(memory_kind::device, workspace, workspace_bytes)))
        return refuse("a workspace is misaligned, or not within live device memory");
    if (overwrites(p, MATRIX_A) || overwrites(p, MATRIX_B))
        return refuse("a product overwrites its own input");
    return cudaSuccess;
}

/* The manual's nine conditions: every line of every matrix is whole, aligned vectors. */
bool suits_tensor_cores(const product &p) {
    for (size_t i = 0; i < MATRICES; i++) {
        const layout &m = p.layouts[i];
        if ((m.rows * m.element_bytes() | m.leading_bytes()) % VECTOR_BYTES != 0 ||
            !is_multiple(p.data[i], VECTOR_BYTES))
            return false;
    }
    return true;
}

cublasStatus_t queue_product(const product &p, void *workspace, size_t workspace_bytes,
                             cudaStream_t stream) {
    if (check_memory(p, workspace, workspace_bytes) != cudaSuccess)
        return CUBLAS_STATUS_INVALID_VALUE;
    work next = {[=](uint64_t) {
                     cudaError_t status = check_memory(p, workspace, workspace_bytes);
                     if (status == cudaSuccess)
                         multiply(p);
                     return status;
                 },
                 {&emulator_counters::launches, &emulator_counters::products}};
    if (p.layouts[MATRIX_A].type != CUDA_R_32F)
        next.counts.push_back(suits_tensor_cores(p) ? &emulator_counters::tensor_products
                                                    : &emulator_counters::unaligned_products);
    return enqueue_launch(stream, std::move(next)) == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                                  : CUBLAS_STATUS_EXECUTION_FAILED;
}

} // namespace

/* The real one may allocate. */
cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle) {
    locked guard(lock);
    if (fault_is("cublasLtCreate") ||
        forbid_during_capture("cuBLASLt was started during a capture"))
        return CUBLAS_STATUS_ALLOC_FAILED;
    *lightHandle = new cublasLtContext{use_card()};
    return CUBLAS_STATUS_SUCCESS;
}

/* The real one waits for the whole card, which no thread's capture survives. */
cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) {
    locked guard(lock);
    invalidate_all_captures("cuBLASLt was stopped during a capture");
    delete lightHandle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t preference, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount) {
    locked guard(lock);
    if (requestedAlgoCount <= 0)
        return refuse("no algorithm was asked for", CUBLAS_STATUS_INVALID_VALUE);
    product p = {*inside(operationDesc),
                 {*inside(Adesc), *inside(Bdesc), *inside(Cdesc), *inside(Ddesc)},
                 {},
                 0.0f,
                 0.0f};
    if (cublasStatus_t status = check_descriptors(lightHandle, p))
        return status;
    const auto &wishes = *inside(preference);
    algorithm chosen = {wishes.workspace_bytes, {}, {}, wishes.reductions};
    for (size_t i = 0; i < MATRICES; i++) {
        size_t bits = p.layouts[i].leading_bytes() | wishes.alignments[i] | VECTOR_BYTES;
        chosen.pointer_alignments[i] = wishes.alignments[i];
        chosen.line_alignments[i] = static_cast<uint32_t>(bits & (0 - bits));
    }
    heuristicResultsArray[0] = {{}, chosen.workspace_bytes, CUBLAS_STATUS_SUCCESS, 1.0f, {}};
    memcpy(&heuristicResultsArray[0].algo, &chosen, sizeof chosen);
    *returnAlgoCount = fault_is("no_algorithm") ? 0 : 1;
    counters.heuristics++;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc,
                              const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *C, cublasLtMatrixLayout_t Cdesc, void *D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream) {
    locked guard(lock);
    if (fault_is("cublasLtMatmul"))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    product p = {*inside(computeDesc),
                 {*inside(Adesc), *inside(Bdesc), *inside(Cdesc), *inside(Ddesc)},
                 {A, B, C, D},
                 *static_cast<const float *>(alpha),
                 *static_cast<const float *>(beta)};
    if (cublasStatus_t status = check_descriptors(lightHandle, p))
        return status;
    algorithm chosen = {};
    if (algo)
        memcpy(&chosen, algo, sizeof chosen);
    if (chosen.pointer_alignments[MATRIX_A] == 0 || workspaceSizeInBytes < chosen.workspace_bytes)
        return refuse(
            "a product has no algorithm from the heuristic, or too little workspace for it",
            CUBLAS_STATUS_INVALID_VALUE);
    if (const char *reason = unmet_demand(p, chosen))
        return refuse(reason, CUBLAS_STATUS_NOT_SUPPORTED);
    return queue_product(p, workspace, workspaceSizeInBytes, stream);
}

const char *cublasLtGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_INVALID_VALUE   ? "invalid value"
           : status == CUBLAS_STATUS_NOT_SUPPORTED ? "not supported"
                                                   : "emulated fault";
}
