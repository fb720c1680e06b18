/* Which rows expire and when, under clocks that the tests drive. */
#include "tests/unit/model/fixture.h"

enum { PERIOD = 80, DAY = 86400, YEAR = 365 * DAY, START = 50 * YEAR, ROWS = 100, BUSY = 5000 };

static const char EXPIRING[] = IDS_MODEL("expire_after: 80s");

typedef struct {
    model *model;
    trainer *trainer;
    const progress *progress;
    uint32_t time;
} scene;

/* With the rows of the ids below ROWS, trained at `time`. */
static scene scene_open(const char *yaml, uint32_t time) {
    scene s = {.model = new_model(yaml, NULL, ROOMY), .time = time};
    s.trainer = new_trainer(s.model);
    s.progress = trainer_progress(s.trainer);
    learn_ids(s.trainer, s.model, 0, ROWS, time);
    return s;
}

static void scene_close(scene *s) {
    trainer_destroy(s->trainer);
    model_close(s->model);
}

static void step_at(scene *s, uint32_t time) {
    learn_ids(s->trainer, s->model, BUSY, 1, s->time = time);
}

static void pass_seconds(scene *s, uint32_t seconds) {
    while (seconds-- > 0)
        step_at(s, s->time + 1);
}

/* All of the first rows last so many more seconds, and are gone a few steps later. */
static void check_rows_last(scene *s, uint32_t seconds) {
    pass_seconds(s, seconds);
    assert_int_equal(unknown_among(s->model, 0, ROWS), 0);
    pass_seconds(s, 4);
    assert_int_equal(unknown_among(s->model, 0, ROWS), ROWS);
    assert_int_equal(unknown_among(s->model, BUSY, 1), 0);
    assert_true(s->progress->rows == 1 && s->progress->counts.rows_expired == ROWS);
    scene_close(s);
}

TEST(a_row_lasts_one_period_from_when_it_was_last_trained) {
    scene s = scene_open(EXPIRING, START);
    pass_seconds(&s, PERIOD - 10);
    learn_ids(s.trainer, s.model, 0, ROWS, s.time);
    check_rows_last(&s, PERIOD);
}

TEST(rows_from_offline_training_get_a_whole_period) {
    scene s = scene_open(EXPIRING, START);
    pass_seconds(&s, PERIOD - 10);
    step_at(&s, 0);
    learn_ids(s.trainer, s.model, 0, ROWS / 2, 0);
    step_at(&s, START + PERIOD);
    check_rows_last(&s, PERIOD);
}

TEST(rows_from_before_expiry_was_turned_on_get_a_whole_period_whatever_their_time) {
    error err;
    for (uint32_t time = START - YEAR; time <= START + YEAR; time += 2 * YEAR) {
        scene s = scene_open(IDS_MODEL(""), time);
        model_settings *expiring = model_settings_of_config(span_of(EXPIRING), "the change", &err);
        assert_ok(expiring);
        assert_ok(trainer_change_settings(s.trainer, span_of(expiring->json), &err));
        model_settings_free(expiring);
        step_at(&s, START);
        check_rows_last(&s, PERIOD);
    }
}

TEST(a_pause_counts_as_an_eighth_of_the_period_at_most) {
    scene s = scene_open(EXPIRING, START);
    step_at(&s, START + DAY);
    step_at(&s, START + 2 * DAY);
    check_rows_last(&s, PERIOD - 2 * PERIOD / 8);
}

TEST(after_a_week_or_years_all_rows_start_a_new_period) {
    const uint32_t pauses[] = {7 * DAY, 20 * YEAR};
    for (size_t i = 0; i < COUNT_OF(pauses); i++) {
        scene s = scene_open(EXPIRING, START);
        pass_seconds(&s, PERIOD - 1);
        step_at(&s, s.time + pauses[i]);
        check_rows_last(&s, PERIOD);
    }
}

TEST(a_clock_that_is_set_back_delays_expiry_by_one_period) {
    scene s = scene_open(EXPIRING, START);
    step_at(&s, START - 20 * YEAR);
    check_rows_last(&s, 2 * PERIOD + 1);
}

TEST(early_and_late_times_that_take_turns_do_not_hurry_expiry) {
    scene s = scene_open(EXPIRING, START);
    for (uint32_t second = 1; second <= PERIOD; second++) {
        step_at(&s, START + second - 600);
        step_at(&s, START + second);
    }
    check_rows_last(&s, 0);
}

static row_facts stored_row(scene *s, uint64_t id, float *values) {
    return commit_and_read_row(s->trainer, s->model, (row_key){id, 0}, values);
}

/* With the dense weights held still, a new row depends on nothing that came before. */
TEST(an_expired_id_that_comes_back_is_like_one_that_never_came) {
    float returned[64] = {0}, fresh[64] = {0};
    const char *yaml =
        IDS_MODEL("expire_after: 80s, average: false, optimizer: {type: sgd, lr: 0}");
    scene s = scene_open(yaml, START), other = scene_open(yaml, START);
    learn_ids(s.trainer, s.model, ROWS, 1, START);
    stored_row(&s, ROWS, returned);
    pass_seconds(&s, PERIOD + 4);
    learn_ids(s.trainer, s.model, ROWS, 1, s.time);
    learn_ids(other.trainer, other.model, ROWS, 1, START);
    assert_int_equal(stored_row(&s, ROWS, returned).count, stored_row(&other, ROWS, fresh).count);
    assert_memory_equal(returned, fresh, sizeof fresh);
    scene_close(&s);
    scene_close(&other);
}

TEST(the_sweep_keeps_up_with_endless_new_ids) {
    enum { STEPS_PER_SECOND = 2, NEW = 100, NOT_IDLE = (PERIOD + 1) * STEPS_PER_SECOND * NEW };
    error err;
    scene s = scene_open(EXPIRING, START);
    for (uint32_t step = 1; step < 5 * PERIOD * STEPS_PER_SECOND; step++) {
        learn_ids(s.trainer, s.model, hash_mix(step), NEW, START + step / STEPS_PER_SECOND);
        assert_in_range(s.progress->rows, 0, NOT_IDLE * 5 / 4);
        assert_ok(!trainer_needs_commit(s.trainer) || trainer_commit(s.trainer, &err));
    }
    assert_true(s.progress->rows >= NOT_IDLE);
    scene_close(&s);
}

TEST(a_large_idle_table_is_removed_a_stretch_at_a_time) {
    scene s = scene_open(IDS_MODEL("expire_after: 2s"), START);
    learn_ids(s.trainer, s.model, 2 * BUSY, 60000, START);
    pass_seconds(&s, 3);
    assert_in_range(s.progress->counts.rows_expired, 1, 17000);
    pass_seconds(&s, 3);
    assert_int_equal(s.progress->rows, 1);
    scene_close(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_lasts_one_period_from_when_it_was_last_trained),
        cmocka_unit_test(rows_from_offline_training_get_a_whole_period),
        cmocka_unit_test(
            rows_from_before_expiry_was_turned_on_get_a_whole_period_whatever_their_time),
        cmocka_unit_test(a_pause_counts_as_an_eighth_of_the_period_at_most),
        cmocka_unit_test(after_a_week_or_years_all_rows_start_a_new_period),
        cmocka_unit_test(a_clock_that_is_set_back_delays_expiry_by_one_period),
        cmocka_unit_test(early_and_late_times_that_take_turns_do_not_hurry_expiry),
        cmocka_unit_test(an_expired_id_that_comes_back_is_like_one_that_never_came),
        cmocka_unit_test(the_sweep_keeps_up_with_endless_new_ids),
        cmocka_unit_test(a_large_idle_table_is_removed_a_stretch_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
