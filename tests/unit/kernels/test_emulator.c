/* The emulator must show each mistake that it is there to show. */
#include "tests/emulator/emulator.h"
#include "tests/unit/kernels/agreement.h"
#include "tests/unit/kernels/words.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 1024, FIRST = 5 };

static const backend *gpu;
static stream *s, *other;
static words in, out;

static int set_up(void **state) {
    (void)state;
    gpu = backend_under_test();
    s = new_stream(gpu);
    other = new_stream(gpu);
    in = words_create(gpu, COUNT, FIRST);
    out = words_create(gpu, COUNT, 0);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    gpu->stream_destroy(s);
    gpu->stream_destroy(other);
    words_destroy(&in);
    words_destroy(&out);
    return 0;
}

static void fetch_out(stream *on) {
    error err;
    words_download(on, &out);
    assert_ok(gpu->synchronize(on, &err));
}

static void queue_in_to_out(void) {
    words_upload(s, &in);
    words_copy(s, &out, &in);
}

TEST(the_card_says_that_it_is_emulated) {
    assert_non_null(strstr(gpu->description, "emulated"));
}

TEST(fresh_device_memory_is_nan) {
    fetch_out(s);
    for (size_t i = 0; i < COUNT; i++)
        assert_true(isnan(((float *)out.host)[i]));
}

TEST(a_missing_synchronize_shows) {
    error err;
    queue_in_to_out();
    words_download(s, &out);
    assert_true(words_count_from(&out, 0));
    assert_ok(gpu->synchronize(s, &err));
    assert_true(words_count_from(&out, FIRST));
}

TEST(a_missing_follow_shows) {
    queue_in_to_out();
    fetch_out(other);
    assert_false(words_count_from(&out, FIRST));
    gpu->follow(other, s);
    fetch_out(other);
    assert_true(words_count_from(&out, FIRST));
}

TEST(a_follow_that_comes_too_early_shows) {
    words_upload(s, &in);
    gpu->follow(other, s);
    words_copy(s, &out, &in);
    fetch_out(other);
    assert_false(words_count_from(&out, FIRST));
}

TEST(reusing_pinned_memory_too_early_shows) {
    queue_in_to_out();
    in.host[0] = 99;
    fetch_out(s);
    assert_int_equal(out.host[0], 99);
}

static void assert_segmentation_fault(void (*mistake)(void)) {
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(SIGSEGV, SIG_DFL);
        mistake();
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

static void read_device_memory(void) {
    (void)*(volatile uint32_t *)out.device;
}

TEST(a_host_dereference_crashes) {
    assert_segmentation_fault(read_device_memory);
    queue_in_to_out();
    fetch_out(s);
    assert_segmentation_fault(read_device_memory);
}

static void copy_one_word_too_many(void) {
    error err;
    in.count++;
    words_copy(s, &out, &in);
    gpu->synchronize(s, &err);
}

TEST(a_kernel_that_overruns_an_allocation_crashes) {
    assert_segmentation_fault(copy_one_word_too_many);
}

TEST(copies_must_be_pinned_and_in_bounds) {
    error err;
    uint32_t pageable = 0;
    gpu->upload(s, in.device, &pageable, sizeof pageable);
    assert_fails_with(gpu->synchronize(s, &err), "copy to the GPU: invalid argument");
    gpu->download(other, out.host, (char *)out.device + 4, COUNT * sizeof(uint32_t));
    assert_fails_with(gpu->synchronize(other, &err), "copy from the GPU: invalid argument");
}

TEST(releasing_memory_under_a_queued_copy_fails) {
    error err;
    words brief = words_create(gpu, COUNT, 0);
    words_upload(s, &brief);
    words_destroy(&brief);
    assert_fails_with(gpu->synchronize(s, &err), "invalid argument");
}

TEST(products_must_be_within_device_memory) {
    error err;
    gemm_args on_host = words_product(&out, &in), too_long = on_host;
    on_host.a.data = (float *)in.host;
    gpu->gemm(s, &on_host);
    assert_fails_with(gpu->synchronize(s, &err), "cannot multiply");
    too_long.a.rows = COUNT + 1;
    gpu->gemm(other, &too_long);
    assert_fails_with(gpu->synchronize(other, &err), "cannot multiply");
}

/* Every thread writes the same row, against copy_rows's rule, so the last to run wins. */
static uint32_t winner_of_a_race(const char *seed) {
    backend_variant seeded = variant_of(gpu, 1, seed);
    stream *racing = new_stream(&seeded.table);
    words to = words_create(gpu, COUNT, 0);
    memset(to.host, 0, COUNT * sizeof(uint32_t));
    words_upload(racing, &to);
    words_upload(racing, &in);
    gpu->copy_rows(racing,
                   &(copy_rows_args){in.device, 1, NULL, out.device, 1, to.device, COUNT, 1});
    fetch_out(racing);
    gpu->stream_destroy(racing);
    words_destroy(&to);
    return out.host[0];
}

TEST(the_seed_decides_a_race) {
    assert_int_equal(winner_of_a_race("1"), winner_of_a_race("1"));
    assert_int_not_equal(winner_of_a_race("1"), winner_of_a_race("2"));
}

TEST(the_seed_changes_no_bit_of_any_operation) {
    backend_variant first = variant_of(gpu, 1, "1"), second = variant_of(gpu, 1, "2"),
                    third = variant_of(gpu, 1, "3");
    assert_same_results(&second.table, &first.table, NULL);
    assert_same_results(&third.table, &first.table, NULL);
}

TEST(calls_are_counted_and_only_the_first_product_allocates) {
    emulator_counters before = {0}, after = {0};
    assert_true(emulator_read_counters(&before));
    gemm_args product = words_product(&out, &in);
    queue_in_to_out();
    words_upload(s, &out);
    gpu->gemm(s, &product);
    gpu->gemm(s, &product);
    fetch_out(s);
    assert_true(emulator_read_counters(&after));
    assert_int_equal(after.uploads - before.uploads, 2);
    assert_int_equal(after.downloads - before.downloads, 1);
    assert_int_equal(after.launches - before.launches, 3);
    assert_int_equal(after.synchronizations - before.synchronizations, 1);
    assert_int_equal(after.allocations - before.allocations, 1);
    assert_int_equal(after.releases - before.releases, 0);
}

#define WITH_STREAMS(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(int argc, char **argv) {
    /* Using up the keys leaves the emulator as it is on a processor that has none. */
    if (argc > 1 && strcmp(argv[1], "--without-protection-keys") == 0)
        while (pkey_alloc(0, 0) >= 0)
            continue;
    const struct CMUnitTest tests[] = {
        WITH_STREAMS(the_card_says_that_it_is_emulated),
        WITH_STREAMS(fresh_device_memory_is_nan),
        WITH_STREAMS(a_missing_synchronize_shows),
        WITH_STREAMS(a_missing_follow_shows),
        WITH_STREAMS(a_follow_that_comes_too_early_shows),
        WITH_STREAMS(reusing_pinned_memory_too_early_shows),
        WITH_STREAMS(a_host_dereference_crashes),
        WITH_STREAMS(a_kernel_that_overruns_an_allocation_crashes),
        WITH_STREAMS(copies_must_be_pinned_and_in_bounds),
        WITH_STREAMS(releasing_memory_under_a_queued_copy_fails),
        WITH_STREAMS(products_must_be_within_device_memory),
        WITH_STREAMS(the_seed_decides_a_race),
        WITH_STREAMS(the_seed_changes_no_bit_of_any_operation),
        WITH_STREAMS(calls_are_counted_and_only_the_first_product_allocates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
