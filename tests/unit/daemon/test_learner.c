/* The learner on labelled examples. */
#include "tests/unit/daemon/learner_scene.h"

static error err;

TEST(batches_run_across_records_and_a_partial_one_waits_for_a_flush) {
    scene s;
    scene_open(&s, state);
    add_examples(&s, 3);
    add_record(&s, RECORD_JSON, 1, span_of("{\"label\": 1, \"features\": {\"user\": 3}}"));
    add_examples(&s, 15);
    catch_up(&s);
    assert_string_equal(s.steps, "0-7 8-15 ");
    assert_int_equal(learner_waiting_examples(s.learner), 3);
    journal_position at = progress_of(&s).position;
    assert_true(at.record == 2 && at.offset == 12 && at.examples == 16);
    add_flush(&s);
    add_flush(&s);
    catch_up(&s);
    assert_string_equal(s.steps, "0-7 8-15 16-18 ");
    at = progress_of(&s).position;
    assert_true(at.record == 5 && at.offset == 0 && at.examples == 19);
    scene_close(&s);
}

/* Holds each kind of record, at a step's boundary and within a batch. */
static void add_history(scene *s) {
    add_examples_of(s, "colour", 2);
    add_examples(s, 19);
    add_examples_of(s, "colour", 4);
    add_examples(s, 7);
    add_batch_size(s, '3');
    add_examples(s, 7);
    add_record(s, RECORD_JSON, 1, span_of("{\"label\": 1, \"features\": {\"x\": \"many\"}}"));
    add_flush(s);
    add_examples(s, 3);
}

TEST(settings_take_effect_at_their_place_and_records_that_do_not_fit_are_skipped) {
    scene s;
    scene_open(&s, state);
    add_history(&s);
    catch_up(&s);
    assert_string_equal(s.steps, "2-9 10-17 18-29 30-31 32-34 35-37 38-38 40-42 ");
    progress p = progress_of(&s);
    assert_true(p.counts.examples_learned == 36 && p.counts.examples_skipped == 7);
    assert_int_equal(p.position.examples, journal_summarize(s.journal).examples);
    scene_close(&s);
}

TEST(a_replay_from_a_commit_after_any_step_gives_the_same_weights_and_counts) {
    scene s;
    scene_open(&s, state);
    add_history(&s);
    check_a_crash_at_each_boundary(&s);
    scene_close(&s);
}

TEST(a_record_skipped_within_a_waiting_batch_is_counted_once_across_a_replay) {
    scene s;
    scene_open(&s, state);
    add_examples(&s, 10);
    add_examples_of(&s, "colour", 4);
    catch_up(&s);
    assert_ok(trainer_commit(learner_trainer(s.learner), &err));
    crash(&s);
    add_flush(&s);
    catch_up(&s);
    assert_string_equal(s.steps, "8-9 ");
    assert_int_equal(progress_of(&s).counts.examples_skipped, 4);
    scene_close(&s);
}

TEST(starting_at_the_end_leaves_the_backlog_and_takes_over_the_counts) {
    scene s;
    scene_open(&s, state);
    add_examples(&s, 20);
    assert_ok(learner_advance(s.learner, &err));
    journal_summary end = journal_summarize(s.journal);
    learner_start_at(s.learner, journal_end_of(end));
    trainer_progress(learner_trainer(s.learner))->counts.examples_learned = 100;
    add_examples(&s, 8);
    catch_up(&s);
    assert_string_equal(s.steps, "0-7 20-27 ");
    assert_int_equal(progress_of(&s).counts.examples_learned, 108);
    assert_int_equal(progress_of(&s).position.journal, end.id);
    scene_close(&s);
}

TEST(a_record_of_an_unknown_kind_halts_the_learner_and_is_not_skipped) {
    scene s;
    scene_open(&s, state);
    add_record(&s, (record_kind)99, 1, span_of(""));
    add_examples(&s, 8);
    for (int attempt = 0; attempt < 2; attempt++)
        assert_fails_with(learner_advance(s.learner, &err), "record 0: it has the unknown kind 99");
    assert_string_equal(s.steps, "");
    scene_close(&s);
}

TEST(a_vetoed_step_changes_no_bit_and_is_the_same_step_later) {
    scene s;
    scene_open(&s, state);
    add_history(&s);
    catch_up(&s);
    progress expected = progress_of(&s);
    uint64_t weights = weights_of(&s);
    start_over(&s);
    while (learner_has_work(s.learner)) {
        progress before = progress_of(&s);
        uint64_t weights_before = weights_of(&s);
        s.vetoes = true;
        assert_ok(learner_advance(s.learner, &err));
        assert_ok(learner_advance(s.learner, &err));
        assert_int_equal(weights_of(&s), weights_before);
        assert_int_equal(progress_of(&s).counts.examples_learned, before.counts.examples_learned);
        journal_position after = s.after;
        s.vetoes = false;
        assert_ok(learner_advance(s.learner, &err));
        assert_int_equal(progress_of(&s).step, before.step + 1);
        assert_int_equal(progress_of(&s).position.examples, after.examples);
    }
    progress reached = progress_of(&s);
    assert_memory_equal(&reached, &expected, sizeof expected);
    assert_int_equal(weights_of(&s), weights);
    scene_close(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(batches_run_across_records_and_a_partial_one_waits_for_a_flush),
        scratch_test(settings_take_effect_at_their_place_and_records_that_do_not_fit_are_skipped),
        scratch_test(a_replay_from_a_commit_after_any_step_gives_the_same_weights_and_counts),
        scratch_test(a_record_skipped_within_a_waiting_batch_is_counted_once_across_a_replay),
        scratch_test(starting_at_the_end_leaves_the_backlog_and_takes_over_the_counts),
        scratch_test(a_record_of_an_unknown_kind_halts_the_learner_and_is_not_skipped),
        scratch_test(a_vetoed_step_changes_no_bit_and_is_the_same_step_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
