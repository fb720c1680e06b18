/* What a step changes, and what it must not depend on. */
#include "tests/unit/model/fixture.h"
#include "tests/unit/scratch.h"

enum { BATCH = 8, IDS = 40, STEPS = 12 };

static uint64_t finish(trainer *t, model *m) {
    uint64_t fingerprint = commit_and_fingerprint(t, m);
    trainer_destroy(t);
    model_close(m);
    return fingerprint;
}

static void learn_steps(trainer *t, const model *m, uint64_t first, uint64_t end) {
    for (uint64_t step = first; step < end; step++)
        learn_made_up(t, m, step, BATCH, IDS);
}

static uint64_t fingerprint_after(uint64_t steps) {
    model *m = new_model(SMALL_MODEL, NULL, ROOMY);
    trainer *t = new_trainer(m);
    learn_steps(t, m, 0, steps);
    return finish(t, m);
}

TEST(neither_the_cache_size_nor_commits_nor_scoring_change_a_bit) {
    error err;
    model *m = new_model(SMALL_MODEL, NULL, ONE_BUCKET);
    trainer *t = new_trainer(m);
    scorer *s = new_scorer(m);
    batch request = made_up_batch(m, 99, BATCH, 2 * IDS);
    for (uint64_t step = 0; step < STEPS; step++) {
        learn_steps(t, m, step, step + 1);
        score(s, &request);
        assert_ok(step % 3 > 0 || trainer_commit(t, &err));
    }
    batch_free(&request);
    scorer_destroy(s);
    assert_int_equal(finish(t, m), fingerprint_after(STEPS));
    assert_int_not_equal(fingerprint_after(STEPS - 1), fingerprint_after(STEPS));
}

static trainer *trainer_with_two_threads(model *m) {
    error err;
    trainer *t = trainer_create(m, 2, &err);
    assert_ok(t);
    return t;
}

TEST(commits_beside_the_steps_change_no_bit) {
    error err;
    model *m = new_model(SMALL_MODEL, NULL, ONE_BUCKET);
    trainer *t = trainer_with_two_threads(m);
    for (uint64_t step = 0; step < STEPS; step++) {
        assert_true(step == 0 || trainer_needs_commit(t));
        assert_ok(trainer_commit_if_due(t, &err));
        learn_steps(t, m, step, step + 1);
    }
    assert_int_equal(finish(t, m), fingerprint_after(STEPS));
}

TEST(a_commit_that_failed_in_the_background_fails_all_later_ones) {
    error err;
    model *m = new_model(SMALL_MODEL, scratch_path(state, "model.mdb").text, ONE_BUCKET);
    trainer *t = trainer_with_two_threads(m);
    learn_steps(t, m, 0, 1);
    disk_refuse_writes(true);
    bool started = trainer_commit_if_due(t, &err), next_is_written = trainer_commit(t, &err);
    disk_refuse_writes(false);
    assert_true(started);
    assert_fails_with(next_is_written, "model.mdb");
    assert_fails_with(trainer_commit(t, &err), "model.mdb");
    trainer_destroy(t);
    model_close(m);
}

TEST(a_commit_holds_the_step_that_it_froze_though_it_failed_at_first) {
    error err;
    model_commit commit;
    path_buffer path = scratch_path(state, "model.mdb");
    model *m = new_model(SMALL_MODEL, path.text, ONE_BUCKET);
    trainer *t = new_trainer(m);
    learn_steps(t, m, 0, 5);
    assert_ok(trainer_begin_commit(t, &commit, &err));
    disk_refuse_writes(true);
    bool written = model_write_commit(m, &commit, &err);
    disk_refuse_writes(false);
    assert_fails_with(written, "model.mdb");
    learn_steps(t, m, 5, 9);
    assert_ok(model_write_commit(m, &commit, &err));
    trainer_destroy(t);
    model_close(m);

    m = open_model(path.text, ROOMY);
    t = new_trainer(m);
    assert_int_equal(trainer_progress(t)->step, 5);
    learn_steps(t, m, 5, STEPS);
    assert_int_equal(finish(t, m), fingerprint_after(STEPS));
}

/* The batch has a known id, a new one, and this number with both labels. */
static void check_dropped_step(float number) {
    error err;
    step_result result;
    model *m = new_model(SMALL_MODEL, NULL, ROOMY);
    trainer *t = new_trainer(m);
    learn_steps(t, m, 0, 5);
    batch b = made_up_batch(m, 0, 1, IDS);
    add_example(&b, 1, number, (uint64_t[]){1000}, 1);
    add_example(&b, 0, number, NULL, 0);
    progress expected = *trainer_progress(t);
    expected.counts.steps_skipped++;
    expected.counts.examples_skipped += 3;
    assert_ok(trainer_step(t, &b, 7, &result, &err));
    assert_false(result.is_finite);
    assert_memory_equal(trainer_progress(t), &expected, sizeof expected);
    learn_steps(t, m, 5, STEPS);
    assert_int_equal(finish(t, m), fingerprint_after(STEPS));
    batch_free(&b);
}

TEST(a_step_whose_scores_are_not_finite_changes_nothing_but_its_counts) {
    check_dropped_step(INFINITY);
}

TEST(a_step_whose_optimizer_state_overflows_changes_nothing_but_its_counts) {
    check_dropped_step(1e25f);
}

TEST(a_step_reports_the_scores_that_serving_gave_before_it) {
    error err;
    step_result result;
    model *m = new_model(SMALL_MODEL, NULL, ROOMY);
    trainer *t = new_trainer(m);
    scorer *s = new_scorer(m);
    learn_steps(t, m, 0, 3);
    batch b = made_up_batch(m, 99, BATCH, IDS);
    scoring served = score(s, &b);
    assert_in_range(scorer_absent_ids(s).unknown, 1, batch_id_count(&b) - 1);
    assert_ok(trainer_step(t, &b, 0, &result, &err));
    assert_memory_equal(result.scores, served.scores, BATCH * sizeof(float));
    batch_free(&b);
    scorer_destroy(s);
    finish(t, m);
}

TEST(a_row_counts_its_uses_and_knows_when_it_was_trained) {
    error err;
    step_result result;
    model *m = new_model(SMALL_MODEL, NULL, ONE_BUCKET);
    trainer *t = new_trainer(m);
    batch b = batch_empty(m->settings);
    add_example(&b, 1, 0, (uint64_t[]){12, 12, 13}, 3);
    add_example(&b, 0, 0, (uint64_t[]){12}, 1);
    assert_ok(trainer_step(t, &b, 100, &result, &err) && trainer_step(t, &b, 200, &result, &err));
    const progress *p = trainer_progress(t);
    assert_true(p->step == 2 && p->rows == 6);
    assert_true(p->counts.examples_learned == 4 && p->counts.clicks_learned == 2);

    float values[64];
    row_facts facts = commit_and_read_row(t, m, (row_key){12, 2}, values);
    assert_true(facts.count == 6 && facts.trained_at == 200);
    batch_free(&b);
    finish(t, m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(neither_the_cache_size_nor_commits_nor_scoring_change_a_bit),
        scratch_test(commits_beside_the_steps_change_no_bit),
        scratch_test(a_commit_that_failed_in_the_background_fails_all_later_ones),
        scratch_test(a_commit_holds_the_step_that_it_froze_though_it_failed_at_first),
        scratch_test(a_step_whose_scores_are_not_finite_changes_nothing_but_its_counts),
        scratch_test(a_step_whose_optimizer_state_overflows_changes_nothing_but_its_counts),
        scratch_test(a_step_reports_the_scores_that_serving_gave_before_it),
        scratch_test(a_row_counts_its_uses_and_knows_when_it_was_trained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
