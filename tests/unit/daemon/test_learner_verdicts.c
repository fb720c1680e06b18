/* The learner on impressions, which the join's verdicts make examples of. */
#include "tests/unit/daemon/learner_scene.h"

#include <math.h>

TEST(impressions_are_learned_in_the_order_of_their_labels_and_weighted_as_labelled_rows_are) {
    scene s;
    scene_open(&s, state);
    example_place shown = add_impressions(&s, 100, 6, 0.3);
    add_examples(&s, 3);
    add_flush(&s);
    add_verdicts(&s, shown, 4, ROLE_LABELLED, false);
    add_verdicts(&s, shown + 5, 1, ROLE_LABELLED, true);
    add_flush(&s);
    catch_up(&s);
    assert_string_equal(s.steps, "0-2 100-105 ");
    assert_true(s.labels[3] == 0 && s.weights[3] == (float)(1 / 0.3));
    assert_true(s.labels[4] == 1 && s.weights[4] == 1);
    scene_close(&s);
}

TEST(a_correction_is_weighted_by_its_score_now_and_an_outcome_is_not_learned) {
    scene s;
    scene_open(&s, state);
    example_place shown = add_impressions(&s, 100, 8, 0.25);
    add_verdicts(&s, shown, 8, ROLE_PROVISIONAL, false);
    add_verdicts(&s, shown + 2, 1, ROLE_CORRECTION, true);
    add_verdicts(&s, shown + 1, 1, ROLE_OUTCOME, false);
    add_verdicts(&s, shown + 2, 1, ROLE_OUTCOME, true);
    add_examples(&s, 7);
    catch_up(&s);
    assert_string_equal(s.steps, "100-107 (1:0) (2:1) 102-15 ");
    double p = s.scores[0];
    assert_true(s.labels[0] == 1 && fabs(s.weights[0] - (1 + p / (0.25 * (1 - p)))) < 1e-5);
    assert_true(s.weights[1] == 1 && progress_of(&s).counts.examples_learned == 16);
    scene_close(&s);
}

/* Of impressions with the click rate c, a share r of those without a click is sent. */
TEST(a_negative_at_once_and_its_correction_have_the_true_gradient_when_the_score_is_right) {
    const example_origin origin = {.weight = 1, .kept = 0.2};
    for (int percent = 1; percent < 99; percent++) {
        double c = percent / 100.0, sent = c + (1 - c) * origin.kept;
        double gradient = sent * origin_weight(&origin, false) * c +
                          c * correction_weight(&origin, (float)c) * (c - 1);
        assert_true(fabs(gradient) < 1e-4);
    }
    assert_true(correction_weight(&origin, 1) == correction_weight(&origin, 0.99f));
    assert_true(correction_weight(&origin, NAN) == 1);
}

TEST(corrections_find_their_rows_among_more_sources_than_are_kept_decoded) {
    enum { SOURCES = 130 };
    example_place shown[SOURCES];
    scene s;
    scene_open(&s, state);
    for (uint64_t i = 0; i < SOURCES; i++)
        shown[i] = add_impressions(&s, 10 * i, 2, 0);
    const size_t order[] = {0, 64, 0, 129, 1, 65, 128, 64};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        add_verdicts(&s, shown[order[i]] + 1, 1, ROLE_CORRECTION, true);
        if (i % 2 == 1)
            add_flush(&s);
    }
    catch_up(&s);
    assert_string_equal(s.steps, "1-641 1-1291 11-651 1281-641 ");
    scene_close(&s);
}

TEST(a_skip_goes_by_when_an_impression_came_and_a_crash_changes_nothing) {
    scene s;
    scene_open(&s, state);
    example_place early = add_impressions(&s, 100, 12, 0.5);
    add_verdicts(&s, early, 10, ROLE_PROVISIONAL, false);
    example_place late = add_impressions(&s, 200, 12, 0.5);
    add_mark(&s, 8, (mark){MARK_SKIP, .record = place_record(late)});
    add_verdicts(&s, late, 9, ROLE_PROVISIONAL, false);
    add_verdicts(&s, early + 10, 2, ROLE_LABELLED, true);
    add_verdicts(&s, early, 10, ROLE_OUTCOME, false);
    add_verdicts(&s, late, 4, ROLE_CORRECTION, true);
    add_verdicts(&s, late, 1, ROLE_OUTCOME, true);
    add_verdicts(&s, late + 9, 3, ROLE_LABELLED, false);
    catch_up(&s);
    assert_string_equal(s.steps, "100-107 200-207 (0:1) 208-211 ");
    assert_int_equal(progress_of(&s).counts.examples_dropped, 4);
    check_a_crash_at_each_boundary(&s);
    scene_close(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(
            impressions_are_learned_in_the_order_of_their_labels_and_weighted_as_labelled_rows_are),
        scratch_test(a_correction_is_weighted_by_its_score_now_and_an_outcome_is_not_learned),
        scratch_test(
            a_negative_at_once_and_its_correction_have_the_true_gradient_when_the_score_is_right),
        scratch_test(corrections_find_their_rows_among_more_sources_than_are_kept_decoded),
        scratch_test(a_skip_goes_by_when_an_impression_came_and_a_crash_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
