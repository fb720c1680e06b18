/* How the CUDA back end answers to each card, and when the driver or a call fails. Needs the
 * emulator. */
#include "tests/emulator/emulator.h"
#include "tests/unit/kernels/words.h"

#include "base/memory.h"
#include "kernels/card.h"
#include "kernels/selftest/selftest.h"

typedef struct {
    const char *fault, *message;
} expectation;

static int clear_fault(void **state) {
    (void)state;
    return unsetenv(EMULATOR_FAULT_VARIABLE) || unsetenv(EMULATOR_CARD_VARIABLE);
}

TEST(opening_names_the_cause_and_only_auto_falls_back) {
    static const expectation causes[] = {
        {"no_driver", "no NVIDIA driver is installed"},
        {"old_driver", "driver is too old: it runs CUDA 11.4"},
        {"no_device", "sees no GPU"},
        {"old_card", "it is sm_70, and clickd needs sm_75"},
        {"cudaSetDevice", "cannot use the GPU"},
    };
    error err;
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        setenv(EMULATOR_FAULT_VARIABLE, causes[i].fault, 1);
        assert_fails_with(device_open(DEVICE_CUDA, INSTRUCTIONS_AUTO, &err), causes[i].message);
        assert_string_equal(device_open(DEVICE_AUTO, INSTRUCTIONS_AUTO, &err)->name, "cpu");
    }
}

TEST(auto_leaves_a_card_that_fails_its_self_test) {
    static const char *const faults[] = {"cudaStreamCreate", "cudaEventCreate", "cudaMalloc",
                                         "cudaMallocHost", "cudaLaunchKernel"};
    error err;
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        setenv(EMULATOR_FAULT_VARIABLE, faults[i], 1);
        assert_string_equal(device_open(DEVICE_AUTO, INSTRUCTIONS_AUTO, &err)->name, "cpu");
    }
}

static void assert_kept_for_synchronize(const backend *gpu, expectation expected) {
    error err;
    stream *leader = new_stream(gpu), *s = new_stream(gpu);
    words in = words_create(gpu, 1, 0), out = words_create(gpu, 1, 0);
    gemm_args product = words_product(&out, &in);
    setenv(EMULATOR_FAULT_VARIABLE, expected.fault, 1);
    words_upload(leader, &in);
    words_copy(leader, &out, &in);
    gpu->follow(s, leader);
    gpu->gemm(s, &product);
    assert_fails_with(gpu->synchronize(s, &err), expected.message);
    unsetenv(EMULATOR_FAULT_VARIABLE);
    assert_fails_with(gpu->synchronize(s, &err), expected.message);
    gpu->stream_destroy(s);
    gpu->stream_destroy(leader);
    words_destroy(&in);
    words_destroy(&out);
}

TEST(the_first_failed_call_is_kept_and_nothing_leaks) {
    static const expectation calls[] = {
        {"cudaMemcpyAsync", "cannot copy to the GPU"},
        {"cudaLaunchKernel", "cannot launch copy_rows"},
        {"cudaEventRecord", "cannot mark a GPU stream"},
        {"cudaStreamWaitEvent", "cannot follow a GPU stream"},
        {"cudaMalloc", "cannot allocate cuBLAS's workspace"},
        {"no_algorithm", "cannot multiply on the GPU: not supported"},
        {"cublasLtMatmul", "cannot multiply on the GPU"},
        {"cudaStreamSynchronize", "cannot finish the GPU's work"},
    };
    const backend *gpu = backend_under_test();
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_kept_for_synchronize(gpu, calls[i]);
    emulator_counters counters = {0};
    assert_true(emulator_read_counters(&counters));
    assert_int_equal(counters.releases, counters.allocations);
}

static bool uses_tensor_cores(const backend *gpu, precision_kind precision) {
    error err;
    emulator_counters before = {0}, after = {0};
    assert_true(emulator_read_counters(&before));
    stream *s = new_stream(gpu);
    words in = words_create(gpu, 1, 0), out = words_create(gpu, 1, 0);
    words storage = words_create(gpu, gpu->packed_floats(1, 1, precision), 0);
    words scratch = words_create(gpu, gpu->card->product_floats(1, 1, 1), 0);
    gemm_args product = words_product(&out, &in);
    product.b = gpu->pack(s, product.b, precision, storage.device);
    product.scratch = scratch.device;
    gpu->gemm(s, &product);
    assert_ok(gpu->synchronize(s, &err));
    gpu->stream_destroy(s);
    words_destroy(&in);
    words_destroy(&out);
    words_destroy(&storage);
    words_destroy(&scratch);
    assert_true(emulator_read_counters(&after));
    return after.tensor_products > before.tensor_products;
}

TEST(products_are_stored_in_16_bits_where_the_card_can_multiply_them) {
    const backend *gpu = backend_under_test();
    setenv(EMULATOR_CARD_VARIABLE, "75", 1);
    assert_true(uses_tensor_cores(gpu, PRECISION_FP16));
    assert_false(uses_tensor_cores(gpu, PRECISION_BF16));
    setenv(EMULATOR_CARD_VARIABLE, "80", 1);
    assert_true(uses_tensor_cores(gpu, PRECISION_BF16));
    assert_false(uses_tensor_cores(gpu, PRECISION_FP32));
}

TEST(a_card_that_multiplies_bf16_passes_the_self_test_with_every_product_aligned) {
    error err;
    emulator_counters counters = {0};
    setenv(EMULATOR_CARD_VARIABLE, "80", 1);
    assert_ok(selftest_operations(backend_under_test(), cpu_backend(INSTRUCTIONS_AUTO, &err), NULL,
                                  NULL, &err));
    assert_true(emulator_read_counters(&counters));
    assert_true(counters.tensor_products > 0);
    assert_int_equal(counters.unaligned_products, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(opening_names_the_cause_and_only_auto_falls_back, clear_fault),
        cmocka_unit_test_teardown(auto_leaves_a_card_that_fails_its_self_test, clear_fault),
        cmocka_unit_test_teardown(the_first_failed_call_is_kept_and_nothing_leaks, clear_fault),
        cmocka_unit_test_teardown(products_are_stored_in_16_bits_where_the_card_can_multiply_them,
                                  clear_fault),
        cmocka_unit_test_teardown(
            a_card_that_multiplies_bf16_passes_the_self_test_with_every_product_aligned,
            clear_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
