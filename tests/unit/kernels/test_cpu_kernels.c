/* The CPU back end, on each instruction set that this processor has. */
#include "tests/unit/kernels/agreement.h"
#include "tests/unit/kernels/backends.h"
#include "tests/unit/kernels/reference.h"

#include "base/hash.h"
#include "base/memory.h"

static const backend *cpu_or_skip(instruction_set instructions) {
    if (!cpu_has(instructions))
        skip();
    error err;
    const backend *cpu = cpu_backend(instructions, &err);
    assert_ok(cpu);
    assert_string_equal(cpu->description, instruction_set_names[instructions]);
    return cpu;
}

static const backend *cpu_of(void **state) {
    return cpu_or_skip(*(const instruction_set *)*state);
}

static void operations_match_double_precision(void **state) {
    assert_close_results(cpu_of(state), reference_backend());
}

static void threads_change_no_bit(void **state) {
    const backend *cpu = cpu_of(state);
    for (unsigned threads = 2; threads <= 3; threads++) {
        backend_variant threaded = variant_of(cpu, threads, NULL);
        assert_same_results(&threaded.table, cpu, NULL);
    }
}

enum { M = 79, K = 700, N = 83 };

/* A layer, and its outputs for the whole batch in one call. */
static struct { float a[M][K], b[K][N], bias[N], out[M][N]; } layer;

static void randomize(void *floats, size_t bytes, uint64_t seed) {
    for (size_t i = 0; i < bytes / sizeof(float); i++)
        ((float *)floats)[i] = hash_uniform(seed, i) - 0.5f;
}

/* Multiplies by the rows of the layer's weights from `first_k` on, as many as `args.a` meets. */
static void multiply(const backend *cpu, gemm_args args, size_t first_k) {
    error err;
    stream *s = new_stream(cpu);
    float *storage =
        cpu->allocate(cpu->packed_floats(args.a.columns, N, PRECISION_FP32) * sizeof(float), &err);
    assert_ok(storage);
    args.b = cpu->pack(s, (matrix){layer.b[first_k], args.a.columns, N, N, false, PRECISION_FP32},
                       PRECISION_FP32, storage);
    args.out_stride = N;
    cpu->gemm(s, &args);
    cpu->stream_destroy(s);
    cpu->release(storage);
}

static gemm_args layer_args(size_t first_row, uint32_t rows, void *out) {
    return (gemm_args){.a = {layer.a[first_row], rows, K, K, false, PRECISION_FP32},
                       .start = layer.bias,
                       .out = out,
                       .activation = ACTIVATION_RELU};
}

static void compute_layer(const backend *cpu) {
    randomize(&layer, sizeof layer, 1);
    multiply(cpu, layer_args(0, M, layer.out), 0);
}

static void a_row_alone_has_its_bits_in_a_batch(void **state) {
    const backend *cpu = cpu_of(state);
    compute_layer(cpu);
    for (size_t r = 0; r < M; r++) {
        float alone[N];
        multiply(cpu, layer_args(r, 1, alone), 0);
        assert_memory_equal(alone, layer.out[r], sizeof alone);
    }
}

static void splitting_k_over_two_calls_changes_no_bit(void **state) {
    const backend *cpu = cpu_of(state);
    compute_layer(cpu);
    static const uint32_t splits[] = {0, 1, 187, 512, 513, K - 1};
    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        static float partial[M][N], out[M][N];
        gemm_args first = layer_args(0, M, partial), second = layer_args(0, M, out);
        first.a.columns = splits[i];
        first.activation = ACTIVATION_NONE;
        multiply(cpu, first, 0);
        second.a.data += splits[i];
        second.a.columns -= splits[i];
        second.start = first.out;
        second.start_stride = N;
        multiply(cpu, second, splits[i]);
        assert_memory_equal(out, layer.out, sizeof out);
    }
}

TEST(avx2_and_avx512_give_the_same_bits) {
    assert_same_results(cpu_or_skip(INSTRUCTIONS_AVX512), cpu_or_skip(INSTRUCTIONS_AVX2), NULL);
}

TEST(element_wise_loops_give_the_same_bits_without_wide_instructions) {
    const backend *wide = cpu_or_skip(INSTRUCTIONS_AVX2),
                  *narrow = cpu_or_skip(INSTRUCTIONS_PORTABLE);
    static const char *const operations[] = {"map", "optimize", "gather_sum", "pair_dot",
                                             "column_sum"};
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        assert_same_results(wide, narrow, operations[i]);
}

TEST(the_quick_sigmoid_keeps_its_error) {
    for (int step = -(90 << 12); step <= 90 << 12; step++) {
        float x = (float)step * 0x1p-12f;
        assert_true(fabs(quick_sigmoid(x) - 1.0 / (1.0 + exp((double)-x))) < 2e-7);
    }
    assert_true(quick_sigmoid(FLT_MAX) == 1.0f && quick_sigmoid(-FLT_MAX) < 1e-19f);
    assert_true(isnan(quick_sigmoid(NAN)));
}

TEST(dice_in_vectors_has_the_bits_of_its_formula) {
    enum { COLUMNS = 1000 };
    static float in[MAP_OPERANDS][COLUMNS], out[COLUMNS];
    map_args args = {.rule = {.kind = MAP_DICE}, .out = out, .rows = 1, .columns = COLUMNS};
    for (size_t i = 0; i < MAP_OPERANDS; i++) {
        for (size_t c = 0; c < COLUMNS; c++)
            in[i][c] = (hash_uniform(i, c) - 0.5f) * (c % 8 ? 4.0f : 40.0f);
        args.in[i].data = in[i];
    }
    for (instruction_set set = INSTRUCTIONS_PORTABLE; set < INSTRUCTION_SET_COUNT; set++) {
        error err;
        if (!cpu_has(set))
            continue;
        const backend *cpu = cpu_backend(set, &err);
        stream *s = cpu->stream_create(cpu, 1, &err);
        cpu->map(s, &args);
        for (size_t c = 0; c < COLUMNS; c++)
            assert_true(out[c] == dice(in[0][c], in[1][c], in[2][c], in[3][c]));
        cpu->stream_destroy(s);
    }
}

TEST(auto_takes_the_widest_instructions) {
    error err;
    assert_ptr_equal(cpu_backend(INSTRUCTIONS_AUTO, &err), cpu_or_skip(cpu_widest_instructions()));
}

TEST(instructions_that_the_processor_lacks_are_refused) {
    error err;
    if (cpu_has(INSTRUCTIONS_NEON))
        assert_fails_with(cpu_backend(INSTRUCTIONS_AVX512, &err), "this processor lacks avx512");
    else
        assert_fails_with(cpu_backend(INSTRUCTIONS_NEON, &err), "this processor lacks neon");
}

static instruction_set portable = INSTRUCTIONS_PORTABLE, avx2 = INSTRUCTIONS_AVX2,
                       avx512 = INSTRUCTIONS_AVX512, neon = INSTRUCTIONS_NEON;

#define ON_SET(test, set)                                                                          \
    { .name = #test " on " #set, .test_func = (test), .initial_state = &(set) }
#define ON_EACH_SET(test)                                                                          \
    ON_SET(test, portable), ON_SET(test, avx2), ON_SET(test, avx512), ON_SET(test, neon)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_SET(operations_match_double_precision),
        ON_EACH_SET(threads_change_no_bit),
        ON_EACH_SET(a_row_alone_has_its_bits_in_a_batch),
        ON_EACH_SET(splitting_k_over_two_calls_changes_no_bit),
        cmocka_unit_test(avx2_and_avx512_give_the_same_bits),
        cmocka_unit_test(element_wise_loops_give_the_same_bits_without_wide_instructions),
        cmocka_unit_test(the_quick_sigmoid_keeps_its_error),
        cmocka_unit_test(dice_in_vectors_has_the_bits_of_its_formula),
        cmocka_unit_test(auto_takes_the_widest_instructions),
        cmocka_unit_test(instructions_that_the_processor_lacks_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
