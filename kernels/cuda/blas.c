/* The wrapper of cuBLASLt. A stream has a workspace of its own, as repeatable bits demand, and
 * remembers the plans of its latest products, since choosing an algorithm takes far longer than
 * launching it.
 *
 * cuBLASLt reads by columns, so it sees each of our matrices transposed, and computes out' = b' a'.
 * Its A is our b, and its B is our a. */
#include "kernels/cuda/blas.h"

#include "base/random.h"

#include <cublasLt.h>

enum { MATRIX_A, MATRIX_B, MATRIX_D, MATRICES };
enum { PLAN_SETS = 64, PLAN_WAYS = 4 };

/* All that the choice of an algorithm depends on. It is compared as bytes, so it has no gaps. */
typedef struct {
    struct {
        uint64_t leading;
        uint32_t rows, columns, type, alignment;
    } matrices[MATRICES];
    int32_t a_operation, b_operation;
    uint32_t epilogue, reductions;
    uint64_t bias_alignment;
} plan_key;

static_assert(sizeof(plan_key) == MATRICES * 24 + 24, "a plan's key has no gaps");

typedef struct {
    plan_key key; /* all zeros unless the plan is whole */
    uint64_t last_use;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t layouts[MATRICES];
    cublasLtMatmulAlgo_t algorithm;
} plan;

struct blas {
    void *workspace;
    uint64_t workspace_bytes, uses;
    plan plans[PLAN_SETS][PLAN_WAYS];
};

/* All streams share it, and it is never destroyed. Destroying a handle waits for the whole card,
 * which would spoil a graph that another thread is recording. */
static cublasLtHandle_t handle;

static bool succeeded(cublasStatus_t status, const char *action, error *err) {
    return status == CUBLAS_STATUS_SUCCESS ||
           fail(err, ERROR_FAILED, "cannot %s: %s (cuBLAS status %d)", action,
                cublasLtGetStatusString(status), status);
}

bool blas_start(error *err) {
    return handle || succeeded(cublasLtCreate(&handle), "start cuBLAS", err);
}

/* For each step on the way to a product. */
static bool step(cuda_stream *s, cublasStatus_t status) {
    s->failed = s->failed || !succeeded(status, "multiply on the GPU", &s->failure);
    return !s->failed;
}

static void forget(plan *p) {
    if (p->operation)
        (void)cublasLtMatmulDescDestroy(p->operation);
    for (size_t i = 0; i < MATRICES; i++)
        if (p->layouts[i])
            (void)cublasLtMatrixLayoutDestroy(p->layouts[i]);
    *p = (plan){0};
}

void blas_close(cuda_stream *s) {
    struct blas *b = s->blas;
    if (!b)
        return;
    for (size_t set = 0; set < PLAN_SETS; set++)
        for (size_t way = 0; way < PLAN_WAYS; way++)
            forget(&b->plans[set][way]);
    cuda_release(b->workspace);
    free(b);
    s->blas = NULL;
}

/* The workspace's sizes are those that cuBLAS's manual recommends. */
static bool open_blas(cuda_stream *s) {
    struct blas *b = s->blas = memory_zeroed(1, sizeof *b, &s->failure);
    s->failed = !b;
    if (!b)
        return false;
    b->workspace_bytes = (uint64_t)(s->generation >= 9 ? 32 : 4) << 20;
    if (cuda_stream_check(s, cudaMalloc(&b->workspace, b->workspace_bytes),
                          "allocate cuBLAS's workspace"))
        return true;
    blas_close(s);
    return false;
}

bool blas_prepare(cuda_stream *s) {
    return cuda_stream_is_ready(s) && (s->blas || open_blas(s));
}

/* cuBLASLt asks for no more than 256. */
static uint32_t alignment_of(const void *address) {
    uint32_t bits = (uint32_t)(uintptr_t)address | 256;
    return bits & (0 - bits);
}

static cudaDataType type_of(precision_kind stored) {
    return stored == PRECISION_FP16   ? CUDA_R_16F
           : stored == PRECISION_BF16 ? CUDA_R_16BF
                                      : CUDA_R_32F;
}

/* A single line's stride is never used, but cuBLASLt still wants it to span the line. */
static void describe(plan_key *key, size_t which, blas_factor m, uint32_t rows, uint32_t columns,
                     precision_kind stored) {
    uint32_t lines = m.transposed ? columns : rows, length = m.transposed ? rows : columns;
    key->matrices[which].leading = lines == 1 ? length : m.stride;
    key->matrices[which].rows = length;
    key->matrices[which].columns = lines;
    key->matrices[which].type = type_of(stored);
    key->matrices[which].alignment = alignment_of(m.data);
}

/* Of the ways to join a split sum, only COMPUTE_TYPE adds in fp32, in a step of its own. */
static plan_key key_of(const blas_product *p) {
    plan_key key = {
        .a_operation = p->b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
        .b_operation = p->a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
        .epilogue = p->relu   ? CUBLASLT_EPILOGUE_RELU_BIAS
                    : p->bias ? CUBLASLT_EPILOGUE_BIAS
                              : CUBLASLT_EPILOGUE_DEFAULT,
        .bias_alignment = alignment_of(p->bias),
        .reductions =
            p->may_split ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_NONE,
    };
    describe(&key, MATRIX_A, p->b, p->k, p->n, p->factors);
    describe(&key, MATRIX_B, p->a, p->m, p->k, p->factors);
    describe(&key, MATRIX_D, (blas_factor){p->out, p->out_stride, false}, p->m, p->n, p->results);
    return key;
}

#define SET_OPERATION(s, p, name, value)                                                           \
    step(s, cublasLtMatmulDescSetAttribute((p)->operation, CUBLASLT_MATMUL_DESC_##name, &(value),  \
                                           sizeof(value)))
#define PREFER(s, wishes, name, value)                                                             \
    step(s, cublasLtMatmulPreferenceSetAttribute(wishes, CUBLASLT_MATMUL_PREF_##name, &(value),    \
                                                 sizeof(value)))

/* CUBLAS_COMPUTE_32F is true fp32: TF32 has to be asked for. A bias has the results' type unless
 * one says otherwise, and the choice of an algorithm goes by its address. */
static bool create_descriptors(cuda_stream *s, plan *p, const plan_key *key, const void *bias) {
    for (size_t i = 0; i < MATRICES; i++)
        if (!step(s, cublasLtMatrixLayoutCreate(&p->layouts[i], key->matrices[i].type,
                                                key->matrices[i].rows, key->matrices[i].columns,
                                                (int64_t)key->matrices[i].leading)))
            return false;
    return step(s, cublasLtMatmulDescCreate(&p->operation, CUBLAS_COMPUTE_32F, CUDA_R_32F)) &&
           SET_OPERATION(s, p, TRANSA, key->a_operation) &&
           SET_OPERATION(s, p, TRANSB, key->b_operation) &&
           SET_OPERATION(s, p, EPILOGUE, key->epilogue) &&
           (!bias || SET_OPERATION(s, p, BIAS_POINTER, bias));
}

static bool state_wishes(cuda_stream *s, cublasLtMatmulPreference_t wishes, const plan_key *key) {
    return PREFER(s, wishes, MAX_WORKSPACE_BYTES, s->blas->workspace_bytes) &&
           PREFER(s, wishes, REDUCTION_SCHEME_MASK, key->reductions) &&
           PREFER(s, wishes, MIN_ALIGNMENT_A_BYTES, key->matrices[MATRIX_A].alignment) &&
           PREFER(s, wishes, MIN_ALIGNMENT_B_BYTES, key->matrices[MATRIX_B].alignment) &&
           PREFER(s, wishes, MIN_ALIGNMENT_C_BYTES, key->matrices[MATRIX_D].alignment) &&
           PREFER(s, wishes, MIN_ALIGNMENT_D_BYTES, key->matrices[MATRIX_D].alignment);
}

/* By cuBLASLt's estimate and not by timing, so that every run makes the same choice. */
static bool choose_algorithm(cuda_stream *s, plan *p, const plan_key *key) {
    cublasLtMatmulPreference_t wishes;
    if (!step(s, cublasLtMatmulPreferenceCreate(&wishes)))
        return false;
    cublasLtMatmulHeuristicResult_t best = {0};
    int found = 0;
    bool ok = state_wishes(s, wishes, key) &&
              step(s, cublasLtMatmulAlgoGetHeuristic(
                          handle, p->operation, p->layouts[MATRIX_A], p->layouts[MATRIX_B],
                          p->layouts[MATRIX_D], p->layouts[MATRIX_D], wishes, 1, &best, &found)) &&
              step(s, found > 0 ? best.state : CUBLAS_STATUS_NOT_SUPPORTED);
    (void)cublasLtMatmulPreferenceDestroy(wishes);
    p->algorithm = best.algo;
    return ok;
}

static plan *set_of(struct blas *b, const plan_key *key) {
    uint64_t words[sizeof *key / sizeof(uint64_t)], hash = 0;
    memcpy(words, key, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash = hash_at(hash, words[i]);
    return b->plans[hash % PLAN_SETS];
}

/* A new plan replaces the least recently used of its set. */
static plan *plan_for(cuda_stream *s, const blas_product *product) {
    plan_key key = key_of(product);
    plan *set = set_of(s->blas, &key), *oldest = set;
    for (plan *p = set; p < set + PLAN_WAYS; p++) {
        if (memcmp(&p->key, &key, sizeof key) == 0)
            return p;
        if (p->last_use < oldest->last_use)
            oldest = p;
    }
    forget(oldest);
    if (!create_descriptors(s, oldest, &key, product->bias) || !choose_algorithm(s, oldest, &key))
        return NULL;
    oldest->key = key;
    return oldest;
}

void blas_multiply(cuda_stream *s, const blas_product *p) {
    assert(p->m > 0 && p->k > 0 && p->n > 0 && (p->bias || !p->relu));
    plan *chosen = blas_prepare(s) ? plan_for(s, p) : NULL;
    if (!chosen || (p->bias && !SET_OPERATION(s, chosen, BIAS_POINTER, p->bias)))
        return;
    struct blas *b = s->blas;
    const cublasLtMatrixLayout_t *layouts = chosen->layouts;
    const float one = 1.0f, kept = p->add_to_out ? 1.0f : 0.0f;
    chosen->last_use = ++b->uses;
    step(s, cublasLtMatmul(handle, chosen->operation, &one, p->b.data, layouts[MATRIX_A], p->a.data,
                           layouts[MATRIX_B], &kept, p->out, layouts[MATRIX_D], p->out,
                           layouts[MATRIX_D], &chosen->algorithm, b->workspace, b->workspace_bytes,
                           s->queue));
}
