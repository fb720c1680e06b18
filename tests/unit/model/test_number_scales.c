/* The mean and deviation that standardise a number. */
#include "model/network/architectures/architectures.h"
#include "model/training/pace.h"
#include "tests/unit/model/fixture.h"

#include <math.h>

enum { A, B, STANDARDIZED };

static model_settings *settings;
static network *net;
static float scales[NUMBER_STATISTICS][STANDARDIZED];

static int set_up(void **state) {
    (void)state;
    error err;
    settings = new_settings("features: [{name: a, type: number},"
                            "  {name: plain, type: number, transform: log},"
                            "  {name: b, type: number}]");
    net = network_create(settings, &err);
    memset(scales, 0, sizeof scales);
    return !net || number_scale_floats(net) * sizeof(float) != sizeof scales;
}

static int tear_down(void **state) {
    (void)state;
    network_destroy(net);
    model_settings_free(settings);
    return 0;
}

/* An example is a, plain and b. */
static void take_in(float *numbers, uint32_t examples) {
    batch b = {.count = examples, .numbers_per_example = 3, .numbers.items = numbers};
    number_scales_update(net, &b, (float *)scales);
}

static void assert_scale(size_t number, float count, float mean, float deviation) {
    assert_true(scales[NUMBER_COUNT][number] == count);
    assert_true(fabsf(scales[NUMBER_MEAN][number] - mean) <= 1e-6f * fabsf(mean));
    assert_true(fabsf(scales[NUMBER_DEVIATION][number] - deviation) <= 1e-6f * deviation);
}

TEST(batches_add_up_to_the_mean_and_deviation_of_the_values_that_are_there) {
    take_in((float[]){1, 99, NAN, NAN, 99, NAN}, 2);
    assert_scale(A, 1, 1, 0);
    assert_scale(B, 0, 0, 0);
    take_in((float[]){3, 99, -4, 5, 99, NAN}, 2);
    take_in((float[]){7, 99, 2}, 1);
    assert_scale(A, 4, 4, sqrtf(5));
    assert_scale(B, 2, -1, 3);
}

TEST(a_constant_has_no_deviation_and_a_large_offset_costs_no_digits) {
    for (int round = 0; round < 100; round++)
        take_in((float[]){21.3f, 0, 80 - 0x1p-10f, 21.3f, 0, 80 + 0x1p-10f}, 2);
    assert_scale(A, 200, 21.3f, 0);
    assert_scale(B, 200, 80, 0x1p-10f);
}

TEST(the_count_stops_rising_so_that_the_scale_follows_a_drift) {
    scales[NUMBER_COUNT][A] = 0x1p20f;
    take_in((float[]){1, 0, NAN}, 1);
    assert_true(scales[NUMBER_COUNT][A] == 0x1p20f && scales[NUMBER_MEAN][A] > 0x1p-21f);
}

#define scales_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        scales_test(batches_add_up_to_the_mean_and_deviation_of_the_values_that_are_there),
        scales_test(a_constant_has_no_deviation_and_a_large_offset_costs_no_digits),
        scales_test(the_count_stops_rising_so_that_the_scale_follows_a_drift),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
