/* Which orders of labels count as sorted. */
#include "base/random.h"
#include "cli/runs/label_order.h"
#include "tests/unit/check.h"

static error err;

static void add_weighted(label_order *order, float label, float weight, uint32_t count) {
    while (count-- > 0)
        label_order_add(order, &(batch){1, .labels.items = &label, .weights.items = &weight});
}

static void add_streak(label_order *order, float label, uint32_t count) {
    add_weighted(order, label, 1, count);
}

static void add_shuffled(label_order *order, float click_rate, uint32_t count, uint64_t seed) {
    for (uint32_t i = 0; i < count; i++)
        add_streak(order, hash_uniform(hash_mix(seed), i) < click_rate ? 1.0f : 0.0f, 1);
}

TEST(shuffled_examples_pass_at_any_click_rate_and_length) {
    const float rates[] = {0, 0.001f, 0.03f, 0.5f, 0.99f, 1};
    for (size_t r = 0; r < COUNT_OF(rates); r++) {
        label_order order = {0};
        for (uint32_t count = 1; count < 100000; count *= 2) {
            assert_ok(label_order_check(&order, &err));
            add_shuffled(&order, rates[r], count, count);
        }
    }
}

TEST(sorted_examples_are_refused_whichever_label_comes_first) {
    for (int first = 0; first < 2; first++) {
        label_order order = {0};
        add_streak(&order, (float)first, first ? 50 : 950);
        add_streak(&order, (float)!first, first ? 950 : 50);
        assert_fails_with(label_order_check(&order, &err), "50 of its 50 clicks come in long");
        assert_non_null(strstr(err.message, "set train.shuffle: true"));
        assert_int_equal(err.kind, ERROR_INVALID);
    }
}

static bool check_groups(uint32_t clicks, uint32_t others) {
    label_order order = {0};
    for (int group = 0; group < 50; group++) {
        add_streak(&order, 1, clicks);
        add_streak(&order, 0, others);
    }
    return label_order_check(&order, &err);
}

TEST(rows_sorted_within_pages_pass_and_those_sorted_within_days_do_not) {
    assert_ok(check_groups(3, 40));
    assert_fails_with(check_groups(30, 400), "1500 of its 1500 clicks");
}

TEST(one_long_streak_is_refused_only_at_the_end) {
    label_order order = {0};
    add_shuffled(&order, 0.1f, 50000, 1);
    add_streak(&order, 0, 1);
    add_streak(&order, 1, 200);
    assert_fails_with(label_order_check(&order, &err), "it ends with 200 clicks");
    add_shuffled(&order, 0.1f, 1000, 2);
    assert_ok(label_order_check(&order, &err));
}

TEST(rows_of_weight_0_make_no_streak_and_break_none) {
    label_order order = {0};
    add_shuffled(&order, 0.1f, 1000, 1);
    add_weighted(&order, 1, 0, 1000);
    assert_ok(label_order_check(&order, &err));
    for (int i = 0; i < 1000; i++) {
        add_streak(&order, 1, 1);
        add_weighted(&order, 0, 0, 1);
    }
    assert_fails_with(label_order_check(&order, &err), "sorted by label");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shuffled_examples_pass_at_any_click_rate_and_length),
        cmocka_unit_test(sorted_examples_are_refused_whichever_label_comes_first),
        cmocka_unit_test(rows_sorted_within_pages_pass_and_those_sorted_within_days_do_not),
        cmocka_unit_test(one_long_streak_is_refused_only_at_the_end),
        cmocka_unit_test(rows_of_weight_0_make_no_streak_and_break_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
