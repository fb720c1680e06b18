/* Products in int8, on each tile that this processor can run. */
#include "tests/unit/kernels/int8_product.h"

#include "tests/unit/kernels/backends.h"

static const struct {
    uint32_t m, k, n;
} shapes[] = {{1, 4, 1},   {1, 429, 400},  {7, 33, 21},  {13, 63, 64},
              {5, 65, 48}, {140, 130, 83}, {3, 2500, 17}};

static void for_each_cpu(void (*check)(const backend *cpu)) {
    error err;
    for (instruction_set i = INSTRUCTIONS_PORTABLE; i < INSTRUCTION_SET_COUNT; i++)
        if (cpu_has(i))
            check(cpu_backend(i, &err));
}

static void check_shapes(const backend *cpu) {
    error err;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        int8_product p;
        assert_ok(int8_product_make(&p, shapes[i].m, shapes[i].k, shapes[i].n, &err));
        assert_ok(int8_product_run(&p, cpu, 1, &err) && int8_product_check(&p, cpu, &err));
        int8_product_free(&p);
    }
}

TEST(the_sums_of_the_bytes_are_exact) {
    for_each_cpu(check_shapes);
}

/* 255 x 127 twice would saturate 16 bits, and so many of them nearly fill 32. */
static void check_extremes(const backend *cpu) {
    error err;
    int8_product p;
    assert_ok(int8_product_make(&p, 2, MOST_INT8_DEPTH, 2, &err));
    for (size_t k = 0; k < MOST_INT8_DEPTH; k++) {
        p.a[k] = p.b[k] = 1.0f;
        p.a[MOST_INT8_DEPTH + k] = p.b[MOST_INT8_DEPTH + k] = -1.0f;
    }
    assert_ok(int8_product_run(&p, cpu, 1, &err) && int8_product_check(&p, cpu, &err));
    assert_true(p.out[0] > MOST_INT8_DEPTH - 2 && p.out[3] > MOST_INT8_DEPTH - 2);
    int8_product_free(&p);
}

TEST(the_largest_bytes_and_depth_do_not_overflow) {
    for_each_cpu(check_extremes);
}

/* A sum is largest where a row is a multiple of a column. Each line has its own share of zeros, so
 * single values, neighbours and whole runs each come to set the scale. */
static void check_parallel_lines(const backend *cpu) {
    enum { LINES = 48, K = 150 };
    static const float sizes[] = {1.0f, -1.0f, 1e-20f, -1e20f};
    error err;
    int8_product p;
    assert_ok(int8_product_make(&p, LINES, K, LINES, &err));
    for (size_t i = 0; i < (size_t)LINES * K; i++) {
        size_t line = i / K;
        p.b[i] = i % K % 64 <= line * 3 / 2 ? (line % 3 ? 1.0f : -1.0f) : 0.0f;
        p.a[i] = p.b[i] * sizes[line % COUNT_OF(sizes)];
    }
    assert_ok(int8_product_run(&p, cpu, 1, &err) && int8_product_check(&p, cpu, &err));
    int8_product_free(&p);
}

TEST(rows_that_match_their_columns_do_not_overflow) {
    for_each_cpu(check_parallel_lines);
}

static void check_odd_rows(const backend *cpu) {
    enum { M = 4, K = 70, N = 19 };
    error err;
    int8_product p;
    assert_ok(int8_product_make(&p, M, K, N, &err));
    p.a[K - 1] = NAN;
    p.a[K] = -INFINITY;
    for (size_t k = 0; k < K; k++) {
        p.a[(size_t)2 * K + k] = 0.0f;
        p.a[(size_t)3 * K + k] = 1e-37f;
    }
    assert_ok(int8_product_run(&p, cpu, 1, &err));
    for (size_t c = 0; c < N; c++) {
        assert_true(isnan(p.out[c]) && isnan(p.out[N + c]));
        assert_true(p.out[(size_t)2 * N + c] == fmaxf(p.bias[c], 0.0f));
        assert_true(p.out[(size_t)3 * N + c] == fmaxf(p.bias[c], 0.0f));
    }
    int8_product_free(&p);
}

TEST(what_is_not_finite_stays_so_and_zeros_give_the_bias) {
    for_each_cpu(check_odd_rows);
}

static void check_company(const backend *cpu) {
    enum { M = 150, K = 429, N = 400 };
    static float together[M * N];
    error err;
    int8_product p;
    assert_ok(int8_product_make(&p, M, K, N, &err) && int8_product_run(&p, cpu, 3, &err));
    memcpy(together, p.out, sizeof together);
    p.m = 1;
    for (size_t r = 0; r < M; r += 37) {
        memmove(p.a, p.a + r * K, K * sizeof(float));
        assert_ok(int8_product_run(&p, cpu, 1, &err));
        assert_memory_equal(p.out, together + r * N, N * sizeof(float));
    }
    int8_product_free(&p);
}

TEST(neither_threads_nor_other_rows_change_a_bit) {
    for_each_cpu(check_company);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sums_of_the_bytes_are_exact),
        cmocka_unit_test(the_largest_bytes_and_depth_do_not_overflow),
        cmocka_unit_test(rows_that_match_their_columns_do_not_overflow),
        cmocka_unit_test(what_is_not_finite_stays_so_and_zeros_give_the_bias),
        cmocka_unit_test(neither_threads_nor_other_rows_change_a_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
