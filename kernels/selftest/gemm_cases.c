/* Cases for pack and gemm, which are only ever used together. */
#include "kernels/selftest/trial.h"

#include "kernels/card.h"

typedef enum { START_ZEROS, START_BIAS, START_MATRIX, START_IN_PLACE } start_kind;

enum {
    TRANSPOSE_A = 1,
    TRANSPOSE_B = 2,
    PADDED = 4,
    RELU = 8,
    WITH_NAN = 16,
    BF16 = 32,
    FP16 = 64,
    TOO_LARGE_FOR_FP16 = 128,
};

typedef struct {
    const char *name;
    uint32_t m, k, n;
    start_kind start;
    unsigned flags;
} gemm_case;

static const gemm_case cases[] = {
    {"a small layer", 7, 19, 21, START_BIAS, RELU | PADDED},
    {"bf16: a small gradient", 9, 21, 11, START_ZEROS, BF16 | TRANSPOSE_A},
    {"fp16: a small gradient", 9, 21, 11, START_ZEROS, FP16 | TRANSPOSE_A},
    {"no rows", 0, 5, 3, START_BIAS, RELU},
    {"no columns", 3, 5, 0, START_ZEROS, 0},
    {"one of each", 1, 1, 1, START_ZEROS, 0},
    {"k = 0 from zeros", 5, 0, 17, START_ZEROS, PADDED},
    {"k = 0 from a bias", 5, 0, 17, START_BIAS, RELU},
    {"k = 0 in place", 5, 0, 16, START_IN_PLACE, RELU | PADDED},
    {"one row", 1, 429, 400, START_BIAS, RELU},
    {"one column", 131, 400, 1, START_IN_PLACE, PADDED},
    {"one column, a transposed", 400, 131, 1, START_ZEROS, TRANSPOSE_A},
    {"k = 1, b transposed", 131, 1, 400, START_ZEROS, TRANSPOSE_B},
    {"whole tiles", 12, 32, 64, START_ZEROS, 0},
    {"tiles of 2 by 32", 2, 9, 32, START_MATRIX, 0},
    {"tiles of 3 by 48", 3, 9, 48, START_MATRIX, RELU | PADDED},
    {"ragged tiles", 77, 33, 83, START_MATRIX, RELU | PADDED},
    {"ReLU from zeros", 4, 6, 15, START_ZEROS, RELU},
    {"ReLU in place", 10, 23, 35, START_IN_PLACE, RELU | PADDED},
    {"k = 512", 5, 512, 16, START_BIAS, RELU},
    {"k = 513", 7, 513, 17, START_BIAS, RELU | PADDED},
    {"k = 1100 in place", 13, 1100, 40, START_IN_PLACE, RELU},
    {"a transposed", 29, 70, 18, START_ZEROS, TRANSPOSE_A | PADDED},
    {"b transposed", 29, 70, 37, START_IN_PLACE, TRANSPOSE_B | PADDED},
    {"both transposed", 9, 600, 33, START_MATRIX, TRANSPOSE_A | TRANSPOSE_B | PADDED},
    {"a weight gradient", 45, 2500, 24, START_ZEROS, TRANSPOSE_A},
    {"a full layer", 150, 429, 400, START_BIAS, RELU},
    {"NaN through ReLU", 8, 11, 35, START_BIAS, RELU | WITH_NAN},
    {"bf16: a layer", 31, 429, 70, START_BIAS, BF16 | RELU | TRANSPOSE_B},
    {"bf16: a weight gradient", 21, 300, 37, START_IN_PLACE, BF16 | TRANSPOSE_A | PADDED},
    {"bf16: very short lines", 5, 3, 1, START_MATRIX, BF16 | PADDED},
    {"bf16: half an octet", 16, 4, 4, START_ZEROS, BF16},
    {"bf16: k = 1101, b transposed", 8, 1101, 19, START_BIAS, BF16 | RELU | TRANSPOSE_B},
    {"bf16: an odd k, a transposed", 9, 31, 35, START_ZEROS, BF16 | TRANSPOSE_A},
    {"bf16: k = 0", 5, 0, 17, START_BIAS, BF16},
    {"bf16: NaN", 8, 11, 35, START_BIAS, BF16 | RELU | WITH_NAN},
    {"fp16: a layer", 31, 429, 70, START_BIAS, FP16 | RELU | TRANSPOSE_B},
    {"fp16: a weight gradient", 21, 300, 37, START_IN_PLACE, FP16 | TRANSPOSE_A | PADDED},
    {"fp16: very short lines", 5, 3, 1, START_MATRIX, FP16 | PADDED},
    {"fp16: half an octet", 16, 4, 4, START_ZEROS, FP16},
    {"fp16: k = 0", 5, 0, 17, START_BIAS, FP16},
    {"fp16: NaN", 8, 11, 35, START_BIAS, FP16 | RELU | WITH_NAN},
    {"bf16: whole octets from a bias", 5, 16, 24, START_BIAS, BF16},
    {"fp16: whole octets from a bias", 5, 16, 24, START_BIAS, FP16},
    {"fp16: whole octets in place", 16, 13, 8, START_IN_PLACE, FP16 | TRANSPOSE_A},
    {"bf16: whole octets in place", 16, 13, 8, START_IN_PLACE, BF16 | TRANSPOSE_A},
    {"bf16: no rows", 0, 5, 3, START_ZEROS, BF16},
    {"bf16: a left side that threads share", 120, 420, 3, START_ZEROS, BF16 | PADDED},
    {"fp16: a factor that overflows", 8, 11, 35, START_ZEROS, FP16 | TOO_LARGE_FOR_FP16},
};

/* Returns the host side. */
static float *add_operand(trial *t, const char *name, matrix *m, size_t padding) {
    size_t lines = m->transposed ? m->columns : m->rows;
    size_t length = m->transposed ? m->rows : m->columns;
    m->stride = length + padding;
    mirrored array = trial_matrix(t, name, ARRAY_INPUT, lines, length, m->stride);
    m->data = array.device;
    return array.host;
}

static void add_start_and_out(trial *t, const gemm_case *c, size_t padding, gemm_args *args) {
    array_role role = c->start == START_IN_PLACE ? ARRAY_UPDATED : ARRAY_OUTPUT;
    args->out_stride = c->n + padding;
    args->out = trial_matrix(t, "out", role, c->m, c->n, args->out_stride).device;
    if (c->start == START_BIAS) {
        args->start = trial_vector(t, "bias", ARRAY_INPUT, c->n).device;
    } else if (c->start == START_MATRIX) {
        args->start_stride = c->n + 2 * padding;
        args->start = trial_matrix(t, "start", ARRAY_INPUT, c->m, c->n, args->start_stride).device;
    } else if (c->start == START_IN_PLACE) {
        args->start_stride = args->out_stride;
        args->start = args->out;
    }
}

static void queue_gemm(trial *t, unsigned index) {
    const gemm_case *c = &cases[index];
    t->name = c->name;
    t->not_finite = c->flags & (WITH_NAN | TOO_LARGE_FOR_FP16);
    precision_kind precision = c->flags & BF16   ? PRECISION_BF16
                               : c->flags & FP16 ? PRECISION_FP16
                                                 : PRECISION_FP32;
    size_t padding = c->flags & PADDED ? 3 : 0;
    gemm_args args = {
        .a = {.rows = c->m, .columns = c->k, .transposed = c->flags & TRANSPOSE_A},
        .b = {.rows = c->k, .columns = c->n, .transposed = c->flags & TRANSPOSE_B},
        .activation = c->flags & RELU ? ACTIVATION_RELU : ACTIVATION_NONE,
    };
    float *a = add_operand(t, "a", &args.a, padding);
    add_operand(t, "b", &args.b, padding);
    add_start_and_out(t, c, padding, &args);
    size_t packed_floats = t->backend->packed_floats(c->k, c->n, precision);
    float *storage = trial_vector(t, "the packed b", ARRAY_SCRATCH, packed_floats).device;
    const card_operations *card = t->backend->card;
    size_t scratch_floats = card ? card->product_floats(c->m, c->k, c->n) : c->m * c->k;
    if (precision != PRECISION_FP32)
        args.scratch = trial_vector(t, "scratch", ARRAY_SCRATCH, scratch_floats).device;
    if (t->failed)
        return;
    if (t->not_finite)
        a[args.a.stride + 1] = c->flags & WITH_NAN ? NAN : 65520.0f;
    trial_upload(t);
    args.b = t->backend->pack(t->stream, args.b, precision, storage);
    t->backend->gemm(t->stream, &args);
}

const case_list gemm_cases = {"gemm", COUNT_OF(cases), queue_gemm};
