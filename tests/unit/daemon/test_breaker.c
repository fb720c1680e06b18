/* The circuit breaker at its defaults, under hours and days of made-up traffic. */
#include "tests/unit/daemon/learning_rig.h"
#include "tests/unit/scratch.h"

#include <math.h>

static rig r;

static void expect_ordinary_day(const char *folder, sending_way way, double rate, double kept) {
    audience a = audience_of(rate, 1.5);
    a.daily_clicks = 2;
    a.daily_traffic = 5;
    a.taste_period = 12 * HOUR;
    rig_open(&r, folder, (sender){way, .every = MINUTE});
    r.settings.negative_sample_rate = kept;
    rig_run(&r, &a, DAY);
    assert_false(rig_has_tripped(&r));
    assert_int_not_equal(breaker_recall(r.breaker)->evidence.standing, SCORES_UNTRIED);
    assert_in_range(r.longest_hold, 0, 2 * r.settings.join_window + MINUTE);
    rig_close(&r);
}

TEST(a_cold_start_and_a_daily_cycle_never_trip_it) {
    for (sending_way way = 0; way < WAY_COUNT; way++) {
        expect_ordinary_day(*state, way, 0.003, 0.1);
        expect_ordinary_day(*state, way, 0.03, 1);
        expect_ordinary_day(*state, way, 0.3, 0.3);
    }
}

static void stall(audience *a) {
    r.sender.clicks_are_lost = true;
    a->odds = r.sender.way == LABELLED ? 0 : 1;
}

static void flood(audience *a) {
    a->odds = INFINITY;
}

static void break_a_feature(audience *a) {
    a->price_error = 3;
}

static void expect_halt(const char *folder, sender how, void (*fault)(audience *),
                        const char *cause) {
    audience sound = audience_of(0.1, 20), a = sound;
    error why;
    how.every = 5 * SECOND;
    rig_open(&r, folder, how);
    rig_run(&r, &a, 45 * MINUTE);
    assert_false(rig_has_tripped(&r));
    double before = rig_mean_score(&r, &sound).score;
    fault(&a);
    rig_run(&r, &a, 2 * r.settings.join_window);
    assert_true(rig_has_tripped(&r));
    assert_true(fabs(rig_mean_score(&r, &sound).score / before - 1) < 0.1);
    breaker_describe_trip(&breaker_recall(r.breaker)->trip, &why);
    assert_non_null(strstr(why.message, cause));
    rig_close(&r);
}

TEST(it_halts_when_clicks_stop_before_scores_have_moved_a_tenth) {
    for (sending_way way = 0; way < WAY_COUNT; way++)
        expect_halt(*state, (sender){.way = way}, stall, "clicks have stalled");
}

TEST(it_halts_when_all_is_clicked_before_scores_have_moved_a_tenth) {
    for (sending_way way = 0; way < WAY_COUNT; way++)
        expect_halt(*state, (sender){.way = way}, flood, "clicks flood in");
}

/* A standardised price could not throw the scores off by more than the limit. */
TEST(it_halts_when_a_feature_breaks_and_the_click_rate_stays) {
    for (sending_way way = 0; way < WAY_COUNT; way++)
        expect_halt(*state, (sender){way, .prices_are_raw = true}, break_a_feature,
                    "where the scores predicted");
}

static double mean_calibration(audience *a, uint64_t duration) {
    score_and_rate sum = {0};
    for (int i = 0; i < 100; i++) {
        rig_run(&r, a, duration / 100);
        score_and_rate now = rig_mean_score(&r, a);
        sum = (score_and_rate){sum.score + now.score, sum.true_rate + now.true_rate};
    }
    assert_false(rig_has_tripped(&r));
    return sum.score / sum.true_rate;
}

TEST(a_change_within_the_limit_is_learned) {
    for (sending_way way = 0; way < WAY_COUNT; way++) {
        audience a = audience_of(0.1, 10);
        rig_open(&r, *state, (sender){way, .every = 10 * SECOND});
        rig_run(&r, &a, HOUR);
        a.odds = 1.5;
        rig_run(&r, &a, 40 * MINUTE);
        assert_true(fabs(mean_calibration(&a, 50 * MINUTE) - 1) < 0.05);
        rig_close(&r);
    }
}

TEST(scores_stay_calibrated_while_tastes_drift_and_negatives_are_sampled) {
    audience a = audience_of(0.05, 60);
    a.taste_period = 12 * HOUR;
    rig_open(&r, *state, (sender){JOINED, .every = 12 * SECOND});
    r.settings.negative_sample_rate = 0.1;
    rig_run(&r, &a, HOUR);
    for (int stretch = 0; stretch < 2; stretch++)
        assert_true(fabs(mean_calibration(&a, 100 * MINUTE) - 1) < 0.05);
    rig_close(&r);
}

TEST(clumps_of_impressions_and_clicks_hold_learning_for_a_few_messages_at_most) {
    audience a = audience_of(0.2, 30);
    rig_open(&r, *state, (sender){JOINED, .every = 10 * SECOND});
    rig_run(&r, &a, HOUR);
    r.longest_hold = 0;
    rig_run(&r, &a, HOUR);
    assert_false(rig_has_tripped(&r));
    assert_in_range(r.longest_hold, 0, 3 * r.sender.every);
    rig_close(&r);
}

TEST(traffic_that_comes_in_bursts_with_slow_clicks_never_trips_it) {
    audience a = audience_of(0.2, 0);
    rig_open(&r, *state, (sender){JOINED, .every = 2 * SECOND, .delays_are_even = true});
    for (int turn = 0; turn < 4; turn++) {
        a.per_second = turn % 2 ? 5 : 100;
        rig_run(&r, &a, 12 * MINUTE);
    }
    assert_false(rig_has_tripped(&r));
    assert_in_range(r.longest_hold, 1, 2 * r.settings.join_window + MINUTE);
    rig_close(&r);
}

static uint64_t learn_a_burst(const char *folder, bool guarded) {
    audience a = audience_of(0.2, 2);
    rig_open(&r, folder, (sender){JOINED, .every = 10 * SECOND});
    r.settings.breaker.enabled = guarded;
    r.settings.flush_after = 0;
    rig_run(&r, &a, HOUR);
    a.per_second = 20;
    rig_run(&r, &a, 5 * MINUTE);
    a.per_second = 0;
    rig_run(&r, &a, HOUR);
    assert_int_equal(r.longest_hold > 0, guarded);
    uint64_t fingerprint = commit_and_fingerprint(learner_trainer(r.learner), r.model);
    rig_close(&r);
    return fingerprint;
}

TEST(holding_steps_back_changes_no_bit) {
    assert_int_equal(learn_a_burst(*state, true), learn_a_burst(*state, false));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_cold_start_and_a_daily_cycle_never_trip_it),
        scratch_test(it_halts_when_clicks_stop_before_scores_have_moved_a_tenth),
        scratch_test(it_halts_when_all_is_clicked_before_scores_have_moved_a_tenth),
        scratch_test(it_halts_when_a_feature_breaks_and_the_click_rate_stays),
        scratch_test(a_change_within_the_limit_is_learned),
        scratch_test(scores_stay_calibrated_while_tastes_drift_and_negatives_are_sampled),
        scratch_test(clumps_of_impressions_and_clicks_hold_learning_for_a_few_messages_at_most),
        scratch_test(traffic_that_comes_in_bursts_with_slow_clicks_never_trips_it),
        scratch_test(holding_steps_back_changes_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
