/* The learner on impressions, which joined labels make examples of. */
#include "tests/unit/daemon/learner_scene.h"

TEST(impressions_are_learned_in_the_order_of_their_labels_and_weighted_like_other_examples) {
    scene s;
    scene_open(&s, state);
    example_place shown = add_impressions(&s, 100, 6, 0.3);
    add_examples(&s, 3);
    add_flush(&s);
    add_joined_labels(&s, shown, 4, LABEL, false);
    add_joined_labels(&s, shown + 5, 1, LABEL, true);
    add_flush(&s);
    catch_up(&s);
    assert_string_equal(s.steps, "0-2 100-105 ");
    assert_true(s.labels[3] == 0 && s.weights[3] == (float)(1 / 0.3));
    assert_true(s.labels[4] == 1 && s.weights[4] == 1);
    scene_close(&s);
}

TEST(of_the_labels_of_at_once_only_the_final_ones_are_learned_or_dropped) {
    scene s;
    scene_open(&s, state);
    example_place skipped = add_impressions(&s, 50, 3, 0.25);
    example_place shown = add_impressions(&s, 100, 16, 0.25);
    add_mark(&s, 0, (mark){MARK_SKIP, .record = place_record(shown)});
    add_joined_labels(&s, skipped, 3, AT_ONCE_SHOWN, false);
    add_joined_labels(&s, shown, 16, AT_ONCE_SHOWN, false);
    add_joined_labels(&s, shown + 10, 2, AT_ONCE_CLICKED, true);
    add_joined_labels(&s, skipped, 3, AT_ONCE_CLOSED, false);
    add_joined_labels(&s, shown, 10, AT_ONCE_CLOSED, false);
    add_joined_labels(&s, shown + 10, 1, AT_ONCE_CLOSED, true);
    add_joined_labels(&s, shown + 11, 5, LABEL, true);
    catch_up(&s);
    assert_string_equal(s.steps, "100-107 108-115 ");
    assert_true(s.labels[1] == 0 && s.weights[1] == 4 && s.labels[2] == 1 && s.weights[2] == 1);
    progress p = progress_of(&s);
    assert_true(p.counts.examples_learned == 16 && p.counts.examples_dropped == 3);
    assert_int_equal(p.position.examples, journal_summarize(s.journal).examples);
    check_a_crash_at_each_boundary(&s);
    scene_close(&s);
}

TEST(a_skip_goes_by_when_an_impression_came_and_a_crash_changes_nothing) {
    scene s;
    scene_open(&s, state);
    example_place early = add_impressions(&s, 100, 12, 0.5);
    add_joined_labels(&s, early, 10, LABEL, false);
    example_place late = add_impressions(&s, 200, 16, 0.5);
    add_mark(&s, 8, (mark){MARK_SKIP, .record = place_record(late)});
    add_joined_labels(&s, early + 10, 2, LABEL, true);
    add_joined_labels(&s, late, 9, LABEL, false);
    add_joined_labels(&s, late + 9, 7, LABEL, true);
    catch_up(&s);
    assert_string_equal(s.steps, "100-107 200-207 208-215 ");
    assert_int_equal(progress_of(&s).counts.examples_dropped, 4);
    check_a_crash_at_each_boundary(&s);
    scene_close(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(
            impressions_are_learned_in_the_order_of_their_labels_and_weighted_like_other_examples),
        scratch_test(of_the_labels_of_at_once_only_the_final_ones_are_learned_or_dropped),
        scratch_test(a_skip_goes_by_when_an_impression_came_and_a_crash_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
