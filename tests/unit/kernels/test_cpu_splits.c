/* Micro-batches rest on this: on the CPU, rows that are split over two calls keep their bits. */
#include "tests/unit/kernels/backends.h"

#include "base/memory.h"

enum { ROWS = 90, WIDTH = 150, GROUPS = 6 };

static const uint32_t groups[GROUPS + 1] = {0, 1, 30, 30, 37, 70, ROWS};

static float x[ROWS][WIDTH], dy[ROWS][WIDTH], running[RUNNING_ROWS][WIDTH];

typedef struct {
    float y[ROWS][WIDTH], dx[ROWS][WIDTH], sums[WIDTH][WIDTH], next_running[RUNNING_ROWS][WIDTH];
} results;

/* The rows of some groups. */
typedef struct {
    uint32_t first_group, group_count, first, rows;
} part;

typedef void operation(stream *s, part p, results *r);

static void run_groups(stream *s, operation *run, uint32_t first, uint32_t end, results *r) {
    run(s, (part){first, end - first, groups[first], groups[end] - groups[first]}, r);
}

static void assert_any_split_keeps_the_bits(operation *run) {
    static const results none;
    static results whole, split;
    error err;
    for (instruction_set i = INSTRUCTIONS_PORTABLE; i < INSTRUCTION_SET_COUNT; i++) {
        if (!cpu_has(i))
            continue;
        stream *s = new_stream(cpu_backend(i, &err));
        whole = none;
        run_groups(s, run, 0, GROUPS, &whole);
        assert_memory_not_equal(&whole, &none, sizeof none);
        for (uint32_t at = 0; at <= GROUPS; at++) {
            split = none;
            run_groups(s, run, 0, at, &split);
            run_groups(s, run, at, GROUPS, &split);
            assert_memory_equal(&split, &whole, sizeof whole);
        }
        s->backend->stream_destroy(s);
    }
}

static const float *rows_of(const void *all, part p) {
    return (const float *)all + (size_t)p.first * WIDTH;
}

static void sum_columns(stream *s, part p, results *r) {
    column_sum_args args = {rows_of(x, p), NULL, WIDTH, r->sums[0], p.rows, WIDTH, p.first > 0};
    s->backend->column_sum(s, &args);
    args.y = rows_of(dy, p);
    args.out = r->sums[1];
    s->backend->column_sum(s, &args);
}

TEST(column_sums_go_on_from_out) {
    assert_any_split_keeps_the_bits(sum_columns);
}

static void sum_rows(stream *s, part p, results *r) {
    s->backend->gather_sum(s, &(gather_sum_args){.offsets = groups + p.first_group,
                                                 .sum_step = p.group_count,
                                                 .weights = dy[0],
                                                 .source = x[0],
                                                 .source_stride = WIDTH,
                                                 .out = r->sums[0],
                                                 .rows = 1,
                                                 .sums_per_row = 1,
                                                 .width = WIDTH,
                                                 .accumulate = true});
}

TEST(gathered_sums_go_on_from_out) {
    assert_any_split_keeps_the_bits(sum_rows);
}

static precision_kind precision;

/* The rows are k here, as in a weight's gradient. */
static void multiply_over_rows(stream *s, part p, results *r) {
    static _Alignas(BACKEND_ALIGNMENT) float storage[2 * ROWS * WIDTH], scratch[ROWS * WIDTH];
    assert_true(s->backend->packed_floats(p.rows, WIDTH, precision) <= COUNT_OF(storage));
    matrix right = {rows_of(x, p), p.rows, WIDTH, WIDTH, false, PRECISION_FP32};
    s->backend->gemm(s,
                     &(gemm_args){.a = {rows_of(dy, p), WIDTH, p.rows, WIDTH, true, PRECISION_FP32},
                                  .b = s->backend->pack(s, right, precision, storage),
                                  .start = p.first > 0 ? r->sums[0] : NULL,
                                  .start_stride = WIDTH,
                                  .out = r->sums[0],
                                  .out_stride = WIDTH,
                                  .scratch = scratch});
    right = (matrix){dy[0], WIDTH, ROWS, WIDTH, true, PRECISION_FP32};
    s->backend->gemm(s,
                     &(gemm_args){.a = {rows_of(x, p), p.rows, WIDTH, WIDTH, false, PRECISION_FP32},
                                  .b = s->backend->pack(s, right, precision, storage),
                                  .out = r->y[p.first],
                                  .out_stride = WIDTH,
                                  .scratch = scratch});
}

TEST(products_of_every_precision_may_be_split_by_rows_or_by_k) {
    for (precision = PRECISION_FP32; precision <= PRECISION_FP16; precision++)
        assert_any_split_keeps_the_bits(multiply_over_rows);
}

static void drop(stream *s, part p, results *r) {
    s->backend->map(s, &(map_args){.rule = {MAP_DROPOUT, 0.5f, 7, (uint64_t)p.first * WIDTH},
                                   .in = {{rows_of(x, p), .stride = WIDTH}},
                                   .out = r->y[p.first],
                                   .out_stride = WIDTH,
                                   .rows = p.rows,
                                   .columns = WIDTH});
}

TEST(dropout_follows_the_position) {
    assert_any_split_keeps_the_bits(drop);
}

static void normalize(stream *s, part p, results *r) {
    float statistics[GROUPS * GROUP_STATISTICS * WIDTH];
    uint32_t own_groups[GROUPS + 1], not_finite = 0;
    for (uint32_t g = 0; g <= p.group_count; g++)
        own_groups[g] = groups[p.first_group + g] - p.first;
    normalize_args args = {.x = rows_of(x, p),
                           .out = r->y[p.first],
                           .rows = p.rows,
                           .columns = WIDTH,
                           .running = running[0],
                           .groups = own_groups,
                           .group_count = p.group_count,
                           .statistics = statistics,
                           .memory = 32,
                           .next_running = r->next_running[0],
                           .not_finite = &not_finite};
    s->backend->normalize(s, &args);
    args.x = args.out;
    args.gradient = rows_of(dy, p);
    args.out = r->dx[p.first];
    s->backend->normalize(s, &args);
    assert_int_equal(not_finite, 0);
}

TEST(normalised_groups_do_not_depend_on_each_other) {
    assert_any_split_keeps_the_bits(normalize);
}

static int fill_inputs(void **state) {
    (void)state;
    for (size_t c = 0; c < WIDTH; c++) {
        running[RUNNING_VARIANCE][c] = 0.5f + hash_uniform(3, c);
        for (size_t r = 0; r < ROWS; r++) {
            x[r][c] = hash_uniform(1, r * WIDTH + c) * 0.7f - 0.3f;
            dy[r][c] = hash_uniform(2, r * WIDTH + c) * 0.7f - 0.3f;
        }
    }
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(column_sums_go_on_from_out),
        cmocka_unit_test(gathered_sums_go_on_from_out),
        cmocka_unit_test(products_of_every_precision_may_be_split_by_rows_or_by_k),
        cmocka_unit_test(dropout_follows_the_position),
        cmocka_unit_test(normalised_groups_do_not_depend_on_each_other),
    };
    return cmocka_run_group_tests(tests, fill_inputs, NULL);
}
