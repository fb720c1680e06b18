/* The rates and shifts that averaging plans, for made-up labels and scores. */
#include "model/training/averaging.h"
#include "tests/unit/check.h"

#include <math.h>

enum { MOST_EXAMPLES = 4096 };

typedef struct {
    uint32_t examples, click_every;
    float score;
    averaging_state state;
    uint64_t shown;
} traffic;

/* With calibrated scores. */
static traffic traffic_of(uint32_t examples, uint32_t click_every) {
    return (traffic){examples, click_every, .score = 1.0f / (float)click_every};
}

static averaging_plan take_step(traffic *t) {
    static float labels[MOST_EXAMPLES], counted[MOST_EXAMPLES], scores[MOST_EXAMPLES];
    for (uint32_t i = 0; i < t->examples; i++) {
        labels[i] = ++t->shown % t->click_every == 0 ? 1.0f : 0.0f;
        counted[i] = 1;
        scores[i] = t->score;
    }
    weighed_batch b = {&(batch){.count = t->examples, .labels.items = labels}, counted, 1, 1};
    averaging_plan plan = averaging_advance(&t->state, b);
    averaging_note_scores(&t->state, b, scores);
    return plan;
}

/* Returns the last plan. */
static averaging_plan show_clicks(traffic *t, uint64_t clicks) {
    averaging_plan plan = {0};
    for (uint64_t end = t->shown + clicks * t->click_every; t->shown < end;)
        plan = take_step(t);
    return plan;
}

static void assert_near(double got, double expected, double share) {
    if (!(fabs(got - expected) <= share * fabs(expected)))
        fail_msg("%g is not within %g%% of %g", got, 100 * share, expected);
}

static double clicks_averaged_over(uint32_t examples, uint32_t click_every) {
    traffic t = traffic_of(examples, click_every);
    return (double)examples / click_every / show_clicks(&t, 1000).speed;
}

TEST(the_average_is_over_as_many_clicks_at_any_click_rate_and_batch_size) {
    double usual = clicks_averaged_over(64, 100);
    assert_near(clicks_averaged_over(64, 1000), usual, 0.03);
    assert_near(clicks_averaged_over(4, 100), usual, 0.03);
    assert_near(clicks_averaged_over(512, 100), usual, 0.03);
}

TEST(tiny_steps_move_the_average_together_so_that_rounding_loses_none) {
    traffic t = traffic_of(1, 1000);
    double speed = show_clicks(&t, 200).speed, moved = 0;
    for (int step = 0; step < 20000; step++) {
        float rate = take_step(&t).rate;
        assert_true(rate == 0 || rate > 1e-4f);
        moved += rate;
    }
    assert_near(moved, 20000 * speed, 0.02);
}

TEST(large_batches_are_still_averaged_over_several) {
    traffic t = traffic_of(MOST_EXAMPLES, 2);
    assert_near(show_clicks(&t, 4 * MOST_EXAMPLES).rate, 1.0 / 16, 0.05);
}

TEST(a_batchs_own_clicks_do_not_size_its_step) {
    traffic t = traffic_of(64, 100);
    show_clicks(&t, 100);
    traffic all_clicked = t;
    all_clicked.click_every = 1;
    averaging_plan usual = take_step(&t), lucky = take_step(&all_clicked);
    assert_true(usual.rate == lucky.rate && usual.lr_share == lucky.lr_share);
}

TEST(the_dense_rate_shrinks_only_where_a_batch_holds_less_than_a_click) {
    traffic rare = traffic_of(64, 640), common = traffic_of(64, 10);
    assert_true(take_step(&rare).lr_share == 1);
    assert_near(show_clicks(&rare, 500).lr_share, 0.1, 0.03);
    assert_true(show_clicks(&common, 500).lr_share == 1);
}

TEST(the_average_hurries_within_a_limit_when_clicks_keep_missing_the_scores) {
    traffic t = traffic_of(64, 100);
    float calm = show_clicks(&t, 1000).rate;
    t.score *= 2;
    float hurried = show_clicks(&t, 200).rate;
    assert_true(hurried > 3 * calm && hurried < 6 * calm);
    t.score /= 2;
    assert_near(show_clicks(&t, 2000).rate, calm, 0.03);
}

TEST(only_a_new_models_intercept_starts_at_the_base_rate_and_only_at_first) {
    traffic t = traffic_of(64, 1000), trained = t;
    t.state.began_untrained = true;
    double intercept = 0;
    while (t.shown < 16 * t.click_every)
        intercept += take_step(&t).base_shift;
    assert_near(exp(intercept), 0.001, 0.05);
    assert_true(take_step(&t).base_shift == 0 && take_step(&trained).base_shift == 0);
}

TEST(the_correction_mends_scores_that_are_a_little_off) {
    for (int off = -1; off <= 1; off += 2) {
        traffic t = traffic_of(64, 20);
        for (int step = 0; step < 8000; step++) {
            t.score = expf(0.05f * (float)off + t.state.correction) / 20;
            take_step(&t);
        }
        assert_near(t.score, 1.0 / 20, 0.005);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_average_is_over_as_many_clicks_at_any_click_rate_and_batch_size),
        cmocka_unit_test(tiny_steps_move_the_average_together_so_that_rounding_loses_none),
        cmocka_unit_test(large_batches_are_still_averaged_over_several),
        cmocka_unit_test(a_batchs_own_clicks_do_not_size_its_step),
        cmocka_unit_test(the_dense_rate_shrinks_only_where_a_batch_holds_less_than_a_click),
        cmocka_unit_test(the_average_hurries_within_a_limit_when_clicks_keep_missing_the_scores),
        cmocka_unit_test(only_a_new_models_intercept_starts_at_the_base_rate_and_only_at_first),
        cmocka_unit_test(the_correction_mends_scores_that_are_a_little_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
