/* Rounding to 16 bits, wherever it happens: in `map`, and on either side of a product. On CUDA a
 * product's factors pass through the toolkit's own conversions. */
#include "tests/unit/kernels/reference.h"
#include "tests/unit/kernels/words.h"

#include "base/memory.h"
#include "kernels/card.h"
#include "kernels/rounding.h"

typedef struct {
    float x, rounded;
} example;

static const example bf16_examples[] = {
    {0x1.01p0f, 1.0f},
    {0x1.03p0f, 0x1.04p0f},
    {0x1.010002p0f, 0x1.02p0f},
    {0x1.02fffep0f, 0x1.02p0f},
    {0x1.ffp0f, 2.0f},
    {65504.0f, 65536.0f},
    {0x1.fefffep127f, 0x1.fep127f},
    {0x1.ffp127f, INFINITY},
    {FLT_MAX, INFINITY},
    {0x1p-134f, 0.0f},
    {0x3p-134f, 0x1p-132f},
    {0x1.fep-127f, 0x1p-126f},
    {INFINITY, INFINITY},
    {0.0f, 0.0f},
};

static const example fp16_examples[] = {
    {0x1.002p0f, 1.0f},          {0x1.006p0f, 0x1.008p0f},
    {0x1.002002p0f, 0x1.004p0f}, {0x1.ffep0f, 2.0f},
    {65504.0f, 65504.0f},        {0x1.ffdffep15f, 65504.0f},
    {65520.0f, INFINITY},        {FLT_MAX, INFINITY},
    {0x1p-24f, 0x1p-24f},        {0x1p-25f, 0.0f},
    {0x1.000002p-25f, 0x1p-24f}, {0x3p-25f, 0x1p-23f},
    {0x1.ffcp-15f, 0x1p-14f},    {0x1p-140f, 0.0f},
    {INFINITY, INFINITY},        {0.0f, 0.0f},
};

static void assert_reference_gives(const example *examples, size_t count, precision_kind to) {
    for (size_t i = 0; i < count; i++) {
        assert_true(reference_round(examples[i].x, to) == examples[i].rounded);
        assert_true(reference_round(-examples[i].x, to) == -examples[i].rounded);
    }
}

TEST(the_reference_rounds_the_edges_as_worked_out_by_hand) {
    assert_reference_gives(bf16_examples, COUNT_OF(bf16_examples), PRECISION_BF16);
    assert_reference_gives(fp16_examples, COUNT_OF(fp16_examples), PRECISION_FP16);
}

/* Every sign and exponent, so also subnormals, infinities and NaNs, with a fraction that is a power
 * of two, three times one, or all ones down to one; and the two neighbours of each. These are the
 * ties of both formats at every size, to an even and to an odd side, and those that carry. */
enum { SHAPES = 3, PLACES = 24, COUNT = 512 * PLACES * SHAPES * 3 };

static uint32_t probe(uint32_t i) {
    uint32_t neighbour = i % 3, shape = i / 3 % SHAPES, place = i / 3 / SHAPES % PLACES;
    uint32_t pattern = shape == 0 ? 1 : shape == 1 ? 3 : 0x7fffff;
    return (i / 3 / SHAPES / PLACES << 23 | (pattern << place & 0x7fffff)) + neighbour - 1;
}

typedef enum { BY_MAP, AS_LEFT_SIDE, AS_RIGHT_SIDE } route;

/* For the product of a column and for that of a row. */
static size_t scratch_floats(const backend *b) {
    return b->card ? size_max(b->card->product_floats(COUNT, 1, 1),
                              b->card->product_floats(1, 1, COUNT))
                   : COUNT;
}

static void queue_rounding(stream *s, route way, precision_kind to, const words *in,
                           const words *out, const words *room) {
    const backend *b = s->backend;
    matrix column = {in->device, COUNT, 1, 1, false, PRECISION_FP32};
    matrix row = {in->device, 1, COUNT, COUNT, false, PRECISION_FP32};
    matrix one = {row.data + COUNT, 1, 1, 1, false, PRECISION_FP32};
    float *scratch = room->device, *storage = scratch + scratch_floats(b);
    if (way == BY_MAP) {
        map_args args = rounding_of(row, to, out->device);
        b->map(s, &args);
        return;
    }
    b->gemm(s, &(gemm_args){.a = way == AS_LEFT_SIDE ? column : one,
                            .b = b->pack(s, way == AS_LEFT_SIDE ? one : row, to, storage),
                            .out = out->device,
                            .out_stride = way == AS_LEFT_SIDE ? 1 : COUNT,
                            .scratch = scratch});
}

/* A product may flush what is subnormal as a float, and loses the sign of a zero. */
static bool is_right(route way, float got, float expected) {
    if (isnan(expected))
        return isnan(got);
    if (way == BY_MAP)
        return bits_of_float(got) == bits_of_float(expected);
    return got == expected || (got == 0.0f && fabsf(expected) < FLT_MIN);
}

static void assert_rounds(const backend *b, route way, precision_kind to) {
    error err;
    stream *s = new_stream(b);
    words in = words_create(b, COUNT + 1, 0), out = words_create(b, COUNT, 0);
    words room = words_create(b, scratch_floats(b) + b->packed_floats(1, COUNT, to), 0);
    for (uint32_t i = 0; i < COUNT; i++)
        in.host[i] = probe(i);
    in.host[COUNT] = bits_of_float(1.0f);
    words_upload(s, &in);
    queue_rounding(s, way, to, &in, &out, &room);
    words_download(s, &out);
    assert_ok(b->synchronize(s, &err));
    for (uint32_t i = 0; i < COUNT; i++) {
        float x = float_of_bits(in.host[i]), got = float_of_bits(out.host[i]);
        if (!is_right(way, got, (float)reference_round(x, to)))
            fail_msg("%s, route %d: %a (%08x) became %a", b->description, way, x, in.host[i], got);
    }
    b->stream_destroy(s);
    words_destroy(&in);
    words_destroy(&out);
    words_destroy(&room);
}

static void assert_rounds_everywhere(precision_kind to) {
    error err;
    const backend *b = backend_under_test();
    for (route way = BY_MAP; way <= AS_RIGHT_SIDE; way++) {
        assert_rounds(b, way, to);
        for (instruction_set i = INSTRUCTIONS_PORTABLE;
             b->shares_host_memory && i < cpu_widest_instructions(); i++)
            if (cpu_has(i))
                assert_rounds(cpu_backend(i, &err), way, to);
    }
}

TEST(fp16_is_the_nearest_value_and_of_two_the_even) {
    assert_rounds_everywhere(PRECISION_FP16);
}

TEST(bf16_is_the_nearest_value_and_of_two_the_even) {
    assert_rounds_everywhere(PRECISION_BF16);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_rounds_the_edges_as_worked_out_by_hand),
        cmocka_unit_test(fp16_is_the_nearest_value_and_of_two_the_even),
        cmocka_unit_test(bf16_is_the_nearest_value_and_of_two_the_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
