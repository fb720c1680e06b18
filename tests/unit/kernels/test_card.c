/* What a card's operations ask of CUDA. Needs the emulator. The process takes the second of three
 * cards, so any call that a thread makes on the first shows. */
#include "base/threads/thread.h"
#include "kernels/buffers.h"
#include "kernels/card.h"
#include "kernels/selftest/selftest.h"
#include "tests/emulator/emulator.h"
#include "tests/unit/kernels/plugin_entry.h"
#include "tests/unit/kernels/words.h"

enum { CARD = 1, TURN = 4, COUNT = 1 << 15 };

static const backend *gpu, *cpu;
static stream *s;
static words in, out;

static const backend *open_in_turn(uint32_t turn) {
    error err;
    const backend *opened = plugin_entry()(BACKEND_ABI, turn, &err);
    assert_ok(opened);
    return opened;
}

static int set_up(void **state) {
    (void)state;
    error err;
    setenv(EMULATOR_CARDS_VARIABLE, "3", 1);
    gpu = open_in_turn(TURN);
    assert_ok(cpu = cpu_backend(INSTRUCTIONS_AUTO, &err));
    s = new_stream(gpu);
    in = words_create(gpu, COUNT, 5);
    out = words_create(gpu, COUNT, 0);
    return 0;
}

static emulator_counters counted(void) {
    emulator_counters now = {0};
    assert_true(emulator_read_counters(&now));
    return now;
}

#define SINCE(before, counter) (counted().counter - (before).counter)

static int tear_down(void **state) {
    (void)state;
    unsetenv(EMULATOR_FAULT_VARIABLE);
    unsetenv(EMULATOR_CARD_VARIABLE);
    unsetenv(EMULATOR_MEMORY_VARIABLE);
    gpu->stream_destroy(s);
    words_destroy(&in);
    words_destroy(&out);
    emulator_counters end = counted();
    assert_int_equal(end.cards_taken, 1 << CARD);
    assert_int_equal(end.live_graphs, 0);
    assert_int_equal(end.releases, end.allocations);
    return 0;
}

static void queue_copy(void *on) {
    words_copy(on, &out, &in);
}

static void queue_copy_and_product(void *on) {
    gemm_args product = words_product(&out, &in);
    gpu->gemm(on, &product);
    queue_copy(on);
}

static void assert_copied(void) {
    error err;
    words_download(s, &out);
    assert_ok(gpu->synchronize(s, &err));
    assert_true(words_count_from(&out, 5));
}

TEST(the_first_turn_picks_the_card_for_good) {
    assert_string_equal(gpu->description, "emulated GPU, sm_75, card 1");
    assert_string_equal(open_in_turn(0)->description, "emulated GPU, sm_75, card 1");
}

typedef struct {
    int number;
    bool ok;
    stream *other;
    void *memory, *pinned;
    graph *recorded;
    error err;
} entries;

enum {
    CREATE,
    ALLOCATE,
    PIN,
    ASK,
    RECORD,
    UPLOAD,
    FOLLOW,
    LAUNCH,
    MULTIPLY,
    REPLAY,
    WAIT,
    FORGET,
    RELEASE,
    UNPIN,
    DESTROY,
    ENTRIES
};

static void *enter(void *context) {
    entries *e = context;
    size_t free_bytes, all_bytes;
    switch (e->number) {
    case CREATE:
        e->ok = (e->other = gpu->card->urgent_stream_create(gpu, &e->err)) != NULL;
        break;
    case ALLOCATE:
        e->ok = (e->memory = gpu->allocate(1, &e->err)) != NULL;
        break;
    case PIN:
        e->ok = (e->pinned = gpu->allocate_pinned(1, &e->err)) != NULL;
        break;
    case ASK:
        e->ok = gpu->card->memory(&free_bytes, &all_bytes, &e->err);
        break;
    case RECORD:
        e->ok = (e->recorded = gpu->card->record(s, queue_copy, s, &e->err)) != NULL;
        break;
    case UPLOAD:
        words_upload(e->other, &in);
        break;
    case FOLLOW:
        gpu->follow(s, e->other);
        break;
    case LAUNCH:
        queue_copy(s);
        break;
    case MULTIPLY:
        queue_copy_and_product(s);
        break;
    case REPLAY:
        gpu->card->replay(s, e->recorded);
        break;
    case WAIT:
        e->ok = gpu->synchronize(s, &e->err);
        break;
    case FORGET:
        gpu->card->graph_destroy(e->recorded);
        break;
    case RELEASE:
        gpu->release(e->memory);
        break;
    case UNPIN:
        gpu->release_pinned(e->pinned);
        break;
    case DESTROY:
        gpu->stream_destroy(e->other);
    }
    return NULL;
}

static void enter_on_a_new_thread(entries *e) {
    error err;
    thread t = {0};
    assert_ok(thread_start(&t, "entry", enter, e, &err));
    thread_join(&t);
}

TEST(every_entry_point_takes_the_card_on_a_new_thread) {
    for (entries e = {0}; e.number < ENTRIES; e.number++) {
        enter_on_a_new_thread(&e);
        if (!e.ok || counted().cards_taken != 1 << CARD)
            fail_msg("entry %d failed, or took another card", e.number);
    }
    assert_copied();
}

TEST(a_thread_that_cannot_take_the_card_fails_its_stream) {
    error err;
    setenv(EMULATOR_FAULT_VARIABLE, "cudaSetDevice", 1);
    enter_on_a_new_thread(&(entries){.number = LAUNCH});
    assert_fails_with(gpu->synchronize(s, &err), "cannot use the GPU");
}

TEST(the_card_has_the_memory_that_it_reports) {
    error err;
    size_t free_bytes, all_bytes;
    setenv(EMULATOR_MEMORY_VARIABLE, "1048576", 1);
    assert_ok(gpu->card->memory(&free_bytes, &all_bytes, &err));
    assert_int_equal(all_bytes, 1 << 20);
    assert_int_equal(free_bytes, all_bytes - 2 * sizeof(uint32_t) * COUNT);
    assert_fails_with(gpu->allocate(free_bytes + 1, &err), "out of memory");
    void *rest = gpu->allocate(free_bytes, &err);
    assert_ok(rest);
    gpu->release(rest);
}

TEST(a_graph_counts_at_each_launch_and_keeps_its_streams_priority) {
    error err;
    stream *urgent = gpu->card->urgent_stream_create(gpu, &err);
    assert_ok(urgent);
    emulator_counters before = counted();
    graph *g = gpu->card->record(urgent, queue_copy_and_product, urgent, &err);
    assert_ok(g);
    assert_int_equal(SINCE(before, launches), 0);
    gpu->card->replay(urgent, g);
    gpu->card->replay(urgent, g);
    queue_copy(s);
    assert_int_equal(SINCE(before, graph_launches), 2);
    assert_int_equal(SINCE(before, products), 2);
    assert_int_equal(SINCE(before, launches), 5);
    assert_int_equal(SINCE(before, urgent_launches), 4);
    gpu->stream_destroy(urgent);
    gpu->card->graph_destroy(g);
}

static void assert_recording_fails(void (*queue)(void *), const char *message) {
    error err;
    assert_fails_with(gpu->card->record(s, queue, s, &err), message);
    assert_non_null(strstr(err.message, "recording a GPU graph"));
    unsetenv(EMULATOR_FAULT_VARIABLE);
    words_upload(s, &in);
    queue_copy(s);
    assert_copied();
}

TEST(a_failed_recording_names_its_cause_and_leaves_the_stream_working) {
    static const char *const causes[][2] = {
        {"cudaMalloc", "cannot allocate cuBLAS's workspace"},
        {"cudaStreamBeginCapture", "cannot begin the capture"},
        {"no_algorithm", "cannot multiply on the GPU"},
        {"cublasLtMatmul", "cannot multiply on the GPU"},
        {"cudaLaunchKernel", "cannot launch copy_rows"},
        {"cudaStreamEndCapture", "cannot end the capture"},
        {"cudaGraphInstantiate", "cannot instantiate it"},
        {"cudaGraphUpload", "cannot upload it"},
    };
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        setenv(EMULATOR_FAULT_VARIABLE, causes[i][0], 1);
        assert_recording_fails(queue_copy_and_product, causes[i][1]);
    }
}

static void queue_a_wait(void *on) {
    error err;
    assert_false(gpu->synchronize(on, &err));
}

static void queue_an_allocation(void *on) {
    (void)on;
    error err;
    assert_null(gpu->allocate(1, &err));
}

TEST(a_recording_may_neither_wait_nor_allocate) {
    assert_recording_fails(queue_a_wait, "not permitted when stream is capturing");
    assert_recording_fails(queue_an_allocation, "a previous error during capture");
}

TEST(a_failed_replay_is_kept_and_recording_does_not_clear_it) {
    error err;
    graph *g = gpu->card->record(s, queue_copy, s, &err);
    assert_ok(g);
    setenv(EMULATOR_FAULT_VARIABLE, "cudaGraphLaunch", 1);
    gpu->card->replay(s, g);
    assert_fails_with(gpu->card->record(s, queue_copy, s, &err), "cannot launch a GPU graph");
    assert_fails_with(gpu->synchronize(s, &err), "cannot launch a GPU graph");
    gpu->card->graph_destroy(g);
}

static void multiply_rows(uint32_t rows) {
    gemm_args product = words_product(&out, &in);
    product.a.rows = rows;
    gpu->gemm(s, &product);
}

TEST(a_shape_in_use_is_planned_once_while_others_pass) {
    enum { OTHERS = 2000 };
    error err;
    emulator_counters before = counted();
    for (uint32_t i = 0; i < OTHERS; i++) {
        multiply_rows(1);
        multiply_rows(2 + i);
    }
    assert_int_equal(SINCE(before, heuristics), 1 + OTHERS);
    multiply_rows(2);
    assert_int_equal(SINCE(before, heuristics), 2 + OTHERS);
    assert_ok(gpu->synchronize(s, &err));
}

TEST(an_aligned_bias_needs_no_kernel_of_its_own) {
    error err;
    float *values = in.device;
    matrix square = {values, 4, 4, 4, false, PRECISION_FP32};
    for (size_t offset = 0; offset < 2; offset++) {
        emulator_counters before = counted();
        gpu->gemm(
            s, &(gemm_args){square, square, values + offset, .out = out.device, .out_stride = 4});
        assert_int_equal(SINCE(before, launches), 1 + offset);
    }
    assert_ok(gpu->synchronize(s, &err));
}

static void assert_perceptron_costs(const char *card, precision_kind precision, uint64_t launches,
                                    uint64_t tensor_products) {
    enum { LAYERS = 3, ROWS = 5 };
    error err;
    setenv(EMULATOR_CARD_VARIABLE, card, 1);
    stream *own = new_stream(gpu);
    const float *any = in.device;
    perceptron_shape shape = {LAYERS, {45, 20, 9, 3}, precision};
    float *packed = out.device, *scratch = packed + gpu->card->packed_perceptron_floats(&shape);
    emulator_counters before = counted();
    gpu->card->pack_perceptron(
        own, &shape, &(perceptron_weights){{any, any, any}, {any, any, any}, any}, packed);
    assert_int_equal(SINCE(before, launches), 1);
    gpu->card->perceptron(own,
                          &(perceptron_args){&shape, packed, any, 45, ROWS, in.device, scratch});
    assert_int_equal(SINCE(before, launches), 1 + launches);
    assert_int_equal(SINCE(before, products), LAYERS);
    assert_int_equal(SINCE(before, tensor_products), tensor_products);
    assert_ok(gpu->synchronize(own, &err));
    gpu->stream_destroy(own);
}

/* sm_75 rounds to bf16 with a kernel of its own between two layers. */
TEST(three_layers_are_packed_by_one_kernel_and_run_by_at_most_seven) {
    assert_perceptron_costs("80", PRECISION_FP32, 5, 0);
    assert_perceptron_costs("80", PRECISION_BF16, 5, 3);
    assert_perceptron_costs("75", PRECISION_FP16, 5, 3);
    assert_perceptron_costs("75", PRECISION_BF16, 7, 0);
}

TEST(the_self_test_finds_results_that_are_silently_wrong) {
    error err;
    setenv(EMULATOR_FAULT_VARIABLE, "wrong_16_bit_products", 1);
    assert_fails_with(selftest_operations(gpu, cpu, NULL, NULL, &err), "gemm, case \"fp16");
    setenv(EMULATOR_FAULT_VARIABLE, "wrong_graphs", 1);
    assert_fails_with(selftest_operations(gpu, cpu, NULL, NULL, &err), "graph, case \"fp32\"");
}

TEST(a_growing_transfer_releases_nothing_and_wastes_less_than_it_holds) {
    error err;
    transfer t = {0};
    size_t free_before, free_after, all_bytes;
    assert_ok(gpu->card->memory(&free_before, &all_bytes, &err));
    emulator_counters before = counted();
    for (size_t bytes = 1000; bytes < 1000000; bytes += 1000)
        assert_ok(transfer_begin(&t, s, bytes, &err));
    assert_int_equal(SINCE(before, releases), 0);
    assert_ok(gpu->card->memory(&free_after, &all_bytes, &err));
    assert_in_range(free_before - free_after, t.device.capacity + 1, 2 * t.device.capacity);
    transfer_free(&t, gpu);
}

#define ON_THE_CARD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_THE_CARD(the_first_turn_picks_the_card_for_good),
        ON_THE_CARD(every_entry_point_takes_the_card_on_a_new_thread),
        ON_THE_CARD(a_thread_that_cannot_take_the_card_fails_its_stream),
        ON_THE_CARD(the_card_has_the_memory_that_it_reports),
        ON_THE_CARD(a_graph_counts_at_each_launch_and_keeps_its_streams_priority),
        ON_THE_CARD(a_failed_recording_names_its_cause_and_leaves_the_stream_working),
        ON_THE_CARD(a_recording_may_neither_wait_nor_allocate),
        ON_THE_CARD(a_failed_replay_is_kept_and_recording_does_not_clear_it),
        ON_THE_CARD(a_shape_in_use_is_planned_once_while_others_pass),
        ON_THE_CARD(an_aligned_bias_needs_no_kernel_of_its_own),
        ON_THE_CARD(three_layers_are_packed_by_one_kernel_and_run_by_at_most_seven),
        ON_THE_CARD(the_self_test_finds_results_that_are_silently_wrong),
        ON_THE_CARD(a_growing_transfer_releases_nothing_and_wastes_less_than_it_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
