/* The CUDA back end in $CLICKD_CUDA_PLUGIN. These hold on the emulator and on a real card alike. */
#include "tests/unit/kernels/agreement.h"
#include "tests/unit/kernels/plugin_entry.h"
#include "tests/unit/kernels/reference.h"
#include "tests/unit/kernels/words.h"

#include "base/memory.h"
#include "base/threads/thread.h"
#include "kernels/selftest/selftest.h"

static const backend *gpu, *cpu;

static int open_devices(void **state) {
    (void)state;
    error err;
    assert_ok(gpu = device_open_cuda(&err));
    assert_ok(cpu = cpu_backend(INSTRUCTIONS_AUTO, &err));
    print_message("on %s\n", gpu->description);
    return 0;
}

TEST(operations_match_double_precision) {
    assert_close_results(gpu, reference_backend());
}

TEST(gather_sum_adds_in_the_order_of_the_cpu) {
    assert_same_results(gpu, cpu, "gather_sum");
}

TEST(map_gives_the_bits_of_the_cpu) {
    assert_same_results(gpu, cpu, "map");
}

TEST(two_streams_give_the_same_bits) {
    assert_same_results(gpu, gpu, NULL);
}

TEST(auto_takes_a_card_that_passes) {
    error err;
    assert_ptr_equal(device_open(DEVICE_AUTO, INSTRUCTIONS_AUTO, &err), gpu);
}

TEST(a_program_of_another_build_is_refused) {
    error err;
    assert_fails_with(plugin_entry()(BACKEND_ABI + 1, 0, &err), "from another build");
}

/* Large, so that a follower that did not wait would overtake its leader on a real card too. */
TEST(a_follower_sees_the_work_of_its_leader) {
    enum { COUNT = 1 << 21 };
    error err;
    stream *leader = new_stream(gpu), *follower = new_stream(gpu);
    words in = words_create(gpu, COUNT, 5), out = words_create(gpu, COUNT, 0);
    words_upload(leader, &in);
    gpu->follow(follower, leader);
    words_copy(follower, &out, &in);
    gpu->follow(leader, follower);
    words_download(leader, &out);
    assert_ok(gpu->synchronize(leader, &err));
    assert_true(words_count_from(&out, 5));
    gpu->stream_destroy(leader);
    gpu->stream_destroy(follower);
    words_destroy(&in);
    words_destroy(&out);
}

TEST(destroying_a_stream_finishes_its_work_for_its_followers) {
    error err;
    stream *leader = new_stream(gpu), *follower = new_stream(gpu);
    words in = words_create(gpu, 1000, 5), out = words_create(gpu, 1000, 0);
    words_upload(leader, &in);
    words_copy(leader, &out, &in);
    gpu->follow(follower, leader);
    gpu->stream_destroy(leader);
    words_destroy(&in);
    words_download(follower, &out);
    assert_ok(gpu->synchronize(follower, &err));
    assert_true(words_count_from(&out, 5));
    gpu->stream_destroy(follower);
    words_destroy(&out);
}

TEST(a_failure_stays_and_reaches_followers_but_no_other_stream) {
    error err;
    stream *failing = new_stream(gpu), *follower = new_stream(gpu), *other = new_stream(gpu);
    words in = words_create(gpu, 16, 0), out = words_create(gpu, 16, 0);
    matrix overlapping_rows = {in.device, 4, 4, 1, false, PRECISION_FP32};
    gemm_args args = {overlapping_rows, overlapping_rows, .out = out.device, .out_stride = 4};
    gpu->gemm(failing, &args);
    words_upload(failing, &in);
    gpu->follow(follower, failing);
    words_upload(other, &in);
    assert_fails_with(gpu->synchronize(failing, &err), "cannot multiply on the GPU");
    assert_fails_with(gpu->synchronize(failing, &err), "cannot multiply on the GPU");
    assert_fails_with(gpu->synchronize(follower, &err), "cannot multiply on the GPU");
    assert_ok(gpu->synchronize(other, &err));
    gpu->stream_destroy(failing);
    gpu->stream_destroy(follower);
    gpu->stream_destroy(other);
    words_destroy(&in);
    words_destroy(&out);
}

TEST(the_stride_of_a_single_row_does_not_matter) {
    error err;
    stream *s = new_stream(gpu);
    words w = words_create(gpu, 8, 0);
    memcpy(w.host, (float[]){2.0f, 3.0f, 5.0f, 7.0f}, 4 * sizeof(float));
    float *values = w.device, out[3];
    words_upload(s, &w);
    matrix b =
        gpu->pack(s, (matrix){values + 1, 1, 3, 0, false, PRECISION_FP32}, PRECISION_FP32, NULL);
    gpu->gemm(s, &(gemm_args){{values, 1, 1, 0, false, PRECISION_FP32}, b, .out = values + 4});
    words_download(s, &w);
    assert_ok(gpu->synchronize(s, &err));
    memcpy(out, w.host + 4, sizeof out);
    assert_true(out[0] == 6.0f && out[1] == 10.0f && out[2] == 14.0f);
    gpu->stream_destroy(s);
    words_destroy(&w);
}

TEST(running_out_of_memory_is_an_error_that_passes) {
    error err;
    assert_fails_with(gpu->allocate((size_t)1 << 46, &err), "GPU memory: out of memory");
    assert_ok(selftest_quick(gpu, cpu, &err));
}

typedef struct {
    thread handle;
    bool passed;
    error err;
} worker;

static void *run_selftest(void *context) {
    worker *w = context;
    w->passed = selftest_operations(gpu, cpu, NULL, NULL, &w->err);
    return NULL;
}

TEST(threads_work_on_their_own_streams_at_once) {
    error err;
    worker workers[3] = {0};
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        assert_ok(thread_start(&workers[i].handle, "selftest", run_selftest, &workers[i], &err));
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        thread_join(&workers[i].handle);
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        if (!workers[i].passed)
            fail_msg("%s", workers[i].err.message);
}

typedef struct {
    stream *s;
    gemm_args args;
} handover;

static void *queue_product(void *context) {
    handover *h = context;
    gpu->gemm(h->s, &h->args);
    return NULL;
}

TEST(a_stream_may_move_to_a_thread_that_is_new_to_cuda) {
    error err;
    words in = words_create(gpu, 1, 0), out = words_create(gpu, 1, 0);
    handover h = {new_stream(gpu), words_product(&out, &in)};
    memcpy(in.host, &(float){3.0f}, sizeof(float));
    words_upload(h.s, &in);
    h.args.start = out.device;
    h.args.start_stride = 1;
    words_upload(h.s, &out);
    for (int i = 0; i < 2; i++) {
        thread t = {0};
        assert_ok(thread_start(&t, "product", queue_product, &h, &err));
        thread_join(&t);
    }
    words_download(h.s, &out);
    assert_ok(gpu->synchronize(h.s, &err));
    assert_memory_equal(out.host, &(float){18.0f}, sizeof(float));
    gpu->stream_destroy(h.s);
    words_destroy(&in);
    words_destroy(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_match_double_precision),
        cmocka_unit_test(gather_sum_adds_in_the_order_of_the_cpu),
        cmocka_unit_test(map_gives_the_bits_of_the_cpu),
        cmocka_unit_test(two_streams_give_the_same_bits),
        cmocka_unit_test(auto_takes_a_card_that_passes),
        cmocka_unit_test(a_program_of_another_build_is_refused),
        cmocka_unit_test(a_follower_sees_the_work_of_its_leader),
        cmocka_unit_test(destroying_a_stream_finishes_its_work_for_its_followers),
        cmocka_unit_test(a_failure_stays_and_reaches_followers_but_no_other_stream),
        cmocka_unit_test(the_stride_of_a_single_row_does_not_matter),
        cmocka_unit_test(running_out_of_memory_is_an_error_that_passes),
        cmocka_unit_test(threads_work_on_their_own_streams_at_once),
        cmocka_unit_test(a_stream_may_move_to_a_thread_that_is_new_to_cuda),
    };
    return cmocka_run_group_tests(tests, open_devices, NULL);
}
