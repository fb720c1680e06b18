/* What the emulator refuses of cuBLASLt's products, and how it counts them. */
#include <cublasLt.h>

#include "tests/unit/kernels/bare_emulator.h"

extern "C" emulator_counters_function clickd_emulator_counters;

/* A sound product of squares in a bench's memory, for a test to spoil. Places count floats. */
struct request {
    cublasComputeType_t sums = CUBLAS_COMPUTE_32F;
    cudaDataType a_type = CUDA_R_32F, b_type = CUDA_R_32F, out_type = CUDA_R_32F;
    int32_t bias_type = -1;
    uint64_t size = 8;
    int64_t planned_leading = 16, leading = 16;
    size_t a = 0, b = 256, out = 512, bias = 768, workspace = 1024;
    size_t workspace_bytes = 1024;
    uint32_t a_alignment = 256, reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
};

struct descriptors {
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatrixLayout_t a = nullptr, b = nullptr, out = nullptr;

    descriptors(const request &r, int64_t leading, const float *bias) {
        uint32_t epilogue = CUBLASLT_EPILOGUE_RELU_BIAS;
        cublasLtMatmulDescCreate(&operation, r.sums, CUDA_R_32F);
        set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
        set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
        set(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, r.bias_type);
        cublasLtMatrixLayoutCreate(&a, r.a_type, r.size, r.size, leading);
        cublasLtMatrixLayoutCreate(&b, r.b_type, r.size, r.size, leading);
        cublasLtMatrixLayoutCreate(&out, r.out_type, r.size, r.size, leading);
    }

    descriptors(const descriptors &) = delete;

    ~descriptors() {
        cublasLtMatmulDescDestroy(operation);
        for (cublasLtMatrixLayout_t layout : {a, b, out})
            cublasLtMatrixLayoutDestroy(layout);
    }

    template <typename Value> void set(cublasLtMatmulDescAttributes_t name, Value value) const {
        assert_int_equal(cublasLtMatmulDescSetAttribute(operation, name, &value, sizeof value), 0);
    }
};

template <typename Value>
static void prefer(cublasLtMatmulPreference_t wishes, cublasLtMatmulPreferenceAttributes_t name,
                   Value value) {
    assert_int_equal(cublasLtMatmulPreferenceSetAttribute(wishes, name, &value, sizeof value), 0);
}

static cublasStatus_t multiply(const bench &on, const request &r) {
    float *at = on.device, one = 1.0f, zero = 0.0f;
    descriptors planned(r, r.planned_leading, at + r.bias), used(r, r.leading, at + r.bias);
    cublasLtHandle_t handle = nullptr;
    cublasLtMatmulPreference_t wishes = nullptr;
    assert_int_equal(cublasLtCreate(&handle), 0);
    cublasLtMatmulPreferenceCreate(&wishes);
    prefer(wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{1024});
    prefer(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, r.a_alignment);
    prefer(wishes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, r.reductions);
    cublasLtMatmulHeuristicResult_t best = {};
    int found = 0;
    cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, planned.operation, planned.a, planned.b, planned.out,
                                       planned.out, wishes, 1, &best, &found);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublasLtMatmul(handle, used.operation, &one, at + r.a, used.a, at + r.b, used.b,
                                &zero, at + r.out, used.out, at + r.out, used.out, &best.algo,
                                at + r.workspace, r.workspace_bytes, on.stream);
    cublasLtMatmulPreferenceDestroy(wishes);
    cublasLtDestroy(handle);
    return status;
}

template <typename Change> static cublasStatus_t status_with(Change change) {
    bench b;
    request r;
    change(r);
    return multiply(b, r);
}

#define assert_status(status, ...)                                                                 \
    assert_int_equal(status_with([](request &r) { __VA_ARGS__; }), CUBLAS_STATUS_##status)

TEST(the_bias_is_added_and_relu_hides_nan) {
    bench b;
    request r;
    r.size = 2;
    b.host[r.a + 1] = NAN;
    assert_int_equal(multiply(b, r), CUBLAS_STATUS_SUCCESS);
    assert_cuda(b.fetch());
    assert_true(b.host[r.out] == 0.0f * 256 + 16.0f * 257 + 768);
    assert_true(b.host[r.out + 1] == 0.0f);
}

TEST(an_algorithm_demands_the_alignment_that_it_was_promised) {
    assert_status(NOT_SUPPORTED, r.a = 4);
    assert_status(SUCCESS, r.a = 4, r.a_alignment = 16);
    assert_status(NOT_SUPPORTED, r.leading = 9);
    assert_status(SUCCESS, r.leading = r.planned_leading = 9);
    assert_status(NOT_SUPPORTED, r.bias += 2);
    assert_status(INVALID_VALUE, r.workspace += 4);
    assert_status(INVALID_VALUE, r.workspace_bytes--);
}

TEST(only_the_types_of_the_manual_go_together) {
    setenv(EMULATOR_CARD_VARIABLE, "80", 1);
    assert_status(SUCCESS, r.a_type = r.b_type = r.out_type = CUDA_R_16BF);
    assert_status(SUCCESS, r.a_type = r.b_type = CUDA_R_16F, r.bias_type = CUDA_R_32F);
    assert_status(NOT_SUPPORTED, r.a_type = r.b_type = r.out_type = CUDA_R_16F,
                  r.bias_type = CUDA_R_32F);
    assert_status(NOT_SUPPORTED, r.a_type = CUDA_R_16F);
    assert_status(NOT_SUPPORTED, r.out_type = CUDA_R_16F);
    assert_status(NOT_SUPPORTED, r.a_type = r.b_type = CUDA_R_16F, r.out_type = CUDA_R_16BF);
    unsetenv(EMULATOR_CARD_VARIABLE);
    assert_status(NOT_SUPPORTED, r.a_type = r.b_type = CUDA_R_16BF);
}

TEST(what_would_lose_precision_or_a_fixed_order_is_refused) {
    assert_status(NOT_SUPPORTED, r.sums = CUBLAS_COMPUTE_32F_FAST_TF32);
    assert_status(NOT_SUPPORTED, r.reductions |= CUBLASLT_REDUCTION_SCHEME_INPLACE);
    assert_status(NOT_SUPPORTED, r.reductions |= CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE);
}

TEST(matrices_must_fit_and_may_lie_side_by_side_but_not_overlap) {
    assert_status(INVALID_VALUE, r.leading = 4);
    assert_status(INVALID_VALUE, r.out = bench::COUNT - 64);
    assert_status(INVALID_VALUE, r.bias = bench::COUNT - 4);
    assert_status(SUCCESS, r.a_alignment = 16, r.a = r.out + 8);
    assert_status(INVALID_VALUE, r.a_alignment = 16, r.a = r.out + 4);
    assert_status(INVALID_VALUE, r.a_alignment = 16, r.a = r.out + 12);
}

TEST(an_attribute_of_the_wrong_size_is_refused) {
    descriptors d(request{}, 16, nullptr);
    uint64_t wide = CUBLAS_OP_T;
    assert_int_equal(cublasLtMatmulDescSetAttribute(d.operation, CUBLASLT_MATMUL_DESC_TRANSA, &wide,
                                                    sizeof wide),
                     CUBLAS_STATUS_INVALID_VALUE);
}

TEST(products_that_miss_a_condition_for_tensor_cores_are_counted) {
    emulator_counters before, after;
    clickd_emulator_counters(&before);
    assert_status(SUCCESS, r.size = 7);
    assert_status(SUCCESS, r.a_type = r.b_type = CUDA_R_16F);
    assert_status(SUCCESS, r.a_type = r.b_type = CUDA_R_16F, r.size = 4);
    assert_status(SUCCESS, r.a_type = r.b_type = CUDA_R_16F, r.leading = r.planned_leading = 12);
    assert_status(SUCCESS, r.a_type = r.b_type = CUDA_R_16F, r.a = 2, r.a_alignment = 8);
    clickd_emulator_counters(&after);
    assert_int_equal(after.products - before.products, 5);
    assert_int_equal(after.tensor_products - before.tensor_products, 1);
    assert_int_equal(after.unaligned_products - before.unaligned_products, 3);
}

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(the_bias_is_added_and_relu_hides_nan),
        cmocka_unit_test(an_algorithm_demands_the_alignment_that_it_was_promised),
        cmocka_unit_test(only_the_types_of_the_manual_go_together),
        cmocka_unit_test(what_would_lose_precision_or_a_fixed_order_is_refused),
        cmocka_unit_test(matrices_must_fit_and_may_lie_side_by_side_but_not_overlap),
        cmocka_unit_test(an_attribute_of_the_wrong_size_is_refused),
        cmocka_unit_test(products_that_miss_a_condition_for_tensor_cores_are_counted),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
