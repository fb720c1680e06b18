/* The learner at operators' marks. */
#include "tests/unit/daemon/learner_scene.h"

static error err;

static mark forget(const char *feature, const char *id) {
    return (mark){MARK_FORGET, .name = feature, .value = id};
}

TEST(a_skip_drops_the_partial_batch_and_all_that_came_before_its_record) {
    scene s;
    scene_open(&s, state);
    add_examples(&s, 11);
    catch_up(&s);
    add_examples(&s, 4);
    add_examples(&s, 8);
    add_mark(&s, 8, (mark){MARK_SKIP, .record = 2});
    catch_up(&s);
    assert_string_equal(s.steps, "0-7 15-22 ");
    assert_int_equal(progress_of(&s).counts.examples_dropped, 7);
    start_over(&s);
    check_a_crash_at_each_boundary(&s);
    scene_close(&s);
}

TEST(a_mark_closes_the_batch_of_a_learner_that_has_other_boundaries) {
    scene s;
    scene_open(&s, state);
    add_examples(&s, 21);
    add_mark(&s, 13, forget("user", "12"));
    add_mark(&s, 3, (mark){.kind = MARK_VERSION});
    catch_up(&s);
    assert_string_equal(s.steps, "0-2 3-10 11-12 13-20 ");
    assert_true(progress_of(&s).rows == 20 && progress_of(&s).counts.rows_forgotten == 1);
    check_a_crash_at_each_boundary(&s);
    scene_close(&s);
}

TEST(a_forget_acts_before_the_backlog_and_once_across_a_crash) {
    scene s;
    scene_open(&s, state);
    add_examples(&s, 11);
    catch_up(&s);
    add_record(&s, RECORD_JSON, 1, span_of("{\"label\": 1, \"features\": {\"user\": 3}}"));
    add_examples(&s, 12);
    add_mark(&s, 8, forget("user", "3"));
    add_mark(&s, 8, forget("user", "9"));
    add_mark(&s, 8, forget("colour", "4"));
    assert_ok(learner_obey_marks(s.learner, &err));
    assert_true(progress_of(&s).step == 1 && progress_of(&s).rows == 7);
    assert_ok(trainer_commit(learner_trainer(s.learner), &err));
    crash(&s);
    catch_up(&s);
    assert_string_equal(s.steps, "8-15 16-23 ");
    assert_true(progress_of(&s).rows == 23 && progress_of(&s).counts.rows_forgotten == 1);
    check_a_crash_at_each_boundary(&s);
    scene_close(&s);
}

static void forget_every_user(scene *s, size_t users) {
    arena memory = {0};
    mark *marks = arena_allocate(&memory, users, sizeof *marks, &err);
    assert_ok(marks);
    for (size_t i = 0; i < users; i++) {
        marks[i] = forget("user", arena_format(&memory, &err, "%zu", i));
        marks[i].at.examples = users;
    }
    assert_ok(marks_add(s->journal, marks, users, &err));
    arena_free(&memory);
}

TEST(many_forgets_in_a_row_stop_for_each_commit_that_is_needed) {
    enum { USERS = 8 * MOST_ROWS };
    scene s;
    scene_open(&s, state);
    for (size_t i = 0; i < USERS / MOST_ROWS; i++)
        add_examples(&s, MOST_ROWS);
    catch_up(&s);
    assert_ok(trainer_commit(learner_trainer(s.learner), &err));
    crash(&s);
    forget_every_user(&s, USERS);
    assert_ok(learner_advance(s.learner, &err));
    assert_true(trainer_needs_commit(learner_trainer(s.learner)));
    uint64_t at_once = progress_of(&s).counts.rows_forgotten;
    assert_in_range(at_once, 1, USERS / 2);
    assert_ok(trainer_commit(learner_trainer(s.learner), &err));
    crash(&s);
    while (learner_has_work(s.learner)) {
        uint64_t before = progress_of(&s).rows;
        assert_ok(learner_advance(s.learner, &err));
        assert_in_range(before - progress_of(&s).rows, 0, at_once);
        assert_ok(trainer_commit(learner_trainer(s.learner), &err));
    }
    assert_true(progress_of(&s).rows == 0 && progress_of(&s).counts.rows_forgotten == USERS);
    scene_close(&s);
}

TEST(a_mark_of_an_unknown_kind_halts_the_learner) {
    scene s;
    scene_open(&s, state);
    add_examples(&s, 8);
    add_mark(&s, 0, (mark){.kind = (mark_kind)99});
    for (int attempt = 0; attempt < 2; attempt++)
        assert_fails_with(learner_advance(s.learner, &err), "a mark has the unknown kind 99");
    assert_string_equal(s.steps, "");
    scene_close(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_skip_drops_the_partial_batch_and_all_that_came_before_its_record),
        scratch_test(a_mark_closes_the_batch_of_a_learner_that_has_other_boundaries),
        scratch_test(a_forget_acts_before_the_backlog_and_once_across_a_crash),
        scratch_test(many_forgets_in_a_row_stop_for_each_commit_that_is_needed),
        scratch_test(a_mark_of_an_unknown_kind_halts_the_learner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
