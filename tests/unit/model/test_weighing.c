/* What examples count, given their weights. */
#include "model/training/weighing.h"
#include "tests/unit/check.h"

#include <float.h>
#include <math.h>

enum { COUNT = 2000, CLICK_EVERY = 10, LAST_CLICK = COUNT - 1, LAST_OTHER = COUNT - 2 };

static float labels[COUNT], weights[COUNT], counted[COUNT];
static weighing_state weighing;

static void fill(float of_others, float of_clicks) {
    weighing = (weighing_state){0};
    for (size_t i = 0; i < COUNT; i++) {
        labels[i] = i % CLICK_EVERY == CLICK_EVERY - 1 ? 1.0f : 0.0f;
        weights[i] = labels[i] > 0 ? of_clicks : of_others;
    }
}

static void weigh_range(uint32_t first, uint32_t count) {
    batch b = {.count = count, .labels.items = labels + first, .weights.items = weights + first};
    weigh_examples(&weighing, &b, counted + first);
}

static void assert_near(double got, double expected) {
    if (!(fabs(got - expected) <= 0.01 * expected))
        fail_msg("%g is not within 1%% of %g", got, expected);
}

TEST(equal_weights_of_any_size_count_exactly_1) {
    const float sizes[] = {1, 0.3f, FLT_MIN, FLT_MAX};
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        fill(sizes[s], sizes[s]);
        weigh_range(0, COUNT);
        for (size_t i = 0; i < COUNT; i++)
            assert_true(counted[i] == 1);
    }
}

TEST(the_lighter_label_counts_1_and_the_other_keeps_its_ratio) {
    fill(100, 1);
    weigh_range(0, COUNT);
    assert_near(counted[LAST_CLICK], 1);
    assert_near(counted[LAST_OTHER], 100);
    assert_near(weight_of_a_click(&weighing), 1);
    fill(0.5f, 1.5f);
    weigh_range(0, COUNT);
    assert_near(counted[LAST_CLICK], 3);
    assert_near(counted[LAST_OTHER], 1);
    assert_near(weight_of_a_click(&weighing), 3);
}

TEST(a_stray_heavy_example_counts_4_and_one_that_recurs_counts_in_full) {
    fill(1, 1);
    weights[LAST_CLICK] = 1e30f;
    weigh_range(0, COUNT);
    assert_near(counted[LAST_CLICK], 4);
    fill(1, 1000);
    weigh_range(0, COUNT);
    assert_near(counted[CLICK_EVERY - 1], 4);
    assert_near(counted[LAST_CLICK], 1000);
}

TEST(a_new_common_factor_is_soon_forgotten) {
    fill(1, 1);
    for (size_t i = COUNT / 4; i < COUNT; i++)
        weights[i] = 1e6f;
    weigh_range(0, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        assert_true(counted[i] < 1000);
    assert_near(counted[LAST_OTHER], 1);
    assert_near(counted[LAST_CLICK], 1);
}

TEST(when_sampling_ends_or_begins_no_example_counts_more_than_it_should) {
    const float of_others[] = {1000, 1, 1000};
    for (size_t before = 0; before < 2; before++) {
        float after = of_others[before + 1];
        fill(of_others[before], 1);
        weigh_range(0, COUNT);
        for (size_t i = 0; i < COUNT; i++) {
            labels[i] = i == LAST_CLICK ? 1.0f : 0.0f;
            weights[i] = i == LAST_CLICK ? 1 : after;
        }
        weigh_range(0, COUNT);
        for (size_t i = 0; i < COUNT; i++)
            assert_true(counted[i] < 4 * weights[i]);
        assert_near(counted[LAST_OTHER] / counted[LAST_CLICK], after);
    }
}

TEST(a_weight_of_zero_counts_nothing_and_leaves_no_trace) {
    fill(0, FLT_TRUE_MIN);
    weigh_range(0, COUNT);
    assert_true(counted[LAST_OTHER] == 0 && counted[LAST_CLICK] == 0);
    assert_memory_equal(&weighing, &(weighing_state){0}, sizeof weighing);
}

static void fill_with_every_size(void) {
    fill(1, 1);
    for (size_t i = 0; i < COUNT; i++)
        weights[i] = ldexpf(1, (int)(i * i % 251) - 125);
}

TEST(batches_change_no_bit_and_weights_of_every_size_count_something_finite) {
    static float whole[COUNT];
    fill_with_every_size();
    weigh_range(0, COUNT);
    memcpy(whole, counted, sizeof whole);
    fill_with_every_size();
    for (uint32_t first = 0; first < COUNT; first += 8)
        weigh_range(first, 8);
    assert_memory_equal(counted, whole, sizeof whole);
    for (size_t i = 0; i < COUNT; i++)
        assert_true(counted[i] > 0 && isfinite(counted[i] * counted[i]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_weights_of_any_size_count_exactly_1),
        cmocka_unit_test(the_lighter_label_counts_1_and_the_other_keeps_its_ratio),
        cmocka_unit_test(a_stray_heavy_example_counts_4_and_one_that_recurs_counts_in_full),
        cmocka_unit_test(a_new_common_factor_is_soon_forgotten),
        cmocka_unit_test(when_sampling_ends_or_begins_no_example_counts_more_than_it_should),
        cmocka_unit_test(a_weight_of_zero_counts_nothing_and_leaves_no_trace),
        cmocka_unit_test(batches_change_no_bit_and_weights_of_every_size_count_something_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
