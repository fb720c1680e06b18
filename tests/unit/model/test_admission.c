/* When an id gets its row, and what counting its sightings costs. */
#include "tests/unit/model/fixture.h"

typedef struct {
    model *model;
    trainer *trainer;
    const progress *progress;
} scene;

static scene scene_open(const char *yaml) {
    scene s = {.model = new_model(yaml, NULL, ROOMY)};
    s.trainer = new_trainer(s.model);
    s.progress = trainer_progress(s.trainer);
    return s;
}

static void scene_close(scene *s) {
    trainer_destroy(s->trainer);
    model_close(s->model);
}

static void see(scene *s, uint64_t first, uint32_t count) {
    learn_ids(s->trainer, s->model, first, count, 0);
}

static void assert_holds(const scene *s, uint64_t rows, uint64_t waiting) {
    assert_int_equal(s->progress->rows, rows);
    assert_int_equal(s->progress->ids_waiting, waiting);
}

TEST(an_id_is_unknown_to_serving_and_training_until_its_third_sighting) {
    error err;
    step_result result;
    scene s = scene_open(IDS_MODEL("admit_after: 3"));
    scorer *serving = new_scorer(s.model);
    batch b = batch_of_ids(s.model, 7, 1), other = batch_of_ids(s.model, 8, 1);
    for (int seen = 0; seen < 5; seen++) {
        assert_holds(&s, seen >= 3, seen == 1 || seen == 2);
        assert_int_equal(unknown_among(s.model, 7, 1), seen < 3);
        float unseen = score(serving, &other).scores[0], served = score(serving, &b).scores[0];
        assert_int_equal(served == unseen, seen < 3);
        assert_ok(trainer_step(s.trainer, &b, 0, &result, &err));
        assert_true(result.scores[0] == served);
    }
    batch_free(&b);
    batch_free(&other);
    scorer_destroy(serving);
    scene_close(&s);
}

TEST(a_step_that_is_not_finite_or_not_applied_is_no_sighting_and_takes_no_time) {
    error err;
    step_result dropped, unapplied;
    scene s = scene_open("features: [{name: a, type: ids}, {name: x, type: number, scale: 1}]\n"
                         "train: {admit_after: 2, expire_after: 1h}");
    batch b = batch_of_ids(s.model, 7, 1);
    b.numbers.items[0] = INFINITY;
    assert_ok(trainer_step(s.trainer, &b, 100, &dropped, &err));
    b.numbers.items[0] = 1;
    assert_ok(trainer_compute(s.trainer, &b, &unapplied, &err));
    assert_true(!dropped.is_finite && unapplied.is_finite && s.progress->expiry.now == 0);
    see(&s, 7, 1);
    assert_holds(&s, 0, 1);
    batch_free(&b);
    scene_close(&s);
}

TEST(a_flood_of_new_ids_fills_a_fixed_room_and_admits_only_one_that_keeps_coming) {
    scene s = scene_open(IDS_MODEL("admit_after: 50, admit_memory: 1KiB"));
    for (uint64_t step = 0; step < 50; step++) {
        assert_int_equal(s.progress->rows, 0);
        see(&s, 1000 + 20 * step, 20);
        see(&s, 7, 1);
    }
    assert_int_equal(unknown_among(s.model, 7, 1), 0);
    see(&s, 10000, 100000);
    assert_holds(&s, 1, 128);
    scene_close(&s);
}

TEST(a_forgotten_id_starts_counting_again) {
    error err;
    bool found;
    scene s = scene_open(IDS_MODEL("admit_after: 2"));
    see(&s, 7, 1);
    assert_ok(trainer_forget(s.trainer, (row_key){7, 0}, &found, &err));
    assert_false(found);
    assert_holds(&s, 0, 0);
    see(&s, 7, 1);
    assert_holds(&s, 0, 1);
    see(&s, 7, 1);
    assert_ok(trainer_forget(s.trainer, (row_key){7, 0}, &found, &err));
    see(&s, 7, 1);
    assert_holds(&s, 0, 1);
    scene_close(&s);
}

static void change(scene *s, const char *yaml) {
    error err;
    model_settings *settings = model_settings_of_config(span_of(yaml), "the change", &err);
    assert_ok(settings);
    assert_ok(trainer_change_settings(s->trainer, span_of(settings->json), &err));
    model_settings_free(settings);
}

TEST(changed_settings_keep_the_rows_and_as_many_counts_as_fit) {
    scene s = scene_open(IDS_MODEL(""));
    see(&s, 0, 10);
    change(&s, IDS_MODEL("admit_after: 3"));
    see(&s, 0, 1010);
    assert_holds(&s, 10, 1000);
    change(&s, IDS_MODEL("admit_after: 2, admit_memory: 1MiB"));
    see(&s, 10, 100);
    assert_holds(&s, 110, 900);
    change(&s, IDS_MODEL("admit_after: 2, admit_memory: 1KiB"));
    assert_holds(&s, 110, 128);
    change(&s, IDS_MODEL("admit_after: 1"));
    see(&s, 5000, 1);
    assert_holds(&s, 111, 0);
    scene_close(&s);
}

TEST(stored_settings_that_leave_defaults_out_equal_those_that_spell_them_out) {
#define STORED(scale, model, train)                                                                \
    "features: [{name: x, type: number" scale "}, {name: a, type: id},\n"                          \
    "           {name: h, type: sequence, target: a}]\n"                                           \
    "model: {type: din" model "}\ntrain: {" train "}"
    error err;
    const char *brief = STORED("", "", "");
    const char *whole =
        STORED(", scale: 1", ", attention_activation: dice", "admit_after: 1, expire_after: never");
    model_settings *older = model_settings_parse(span_of(brief), "brief", &err);
    model_settings *newer = model_settings_parse(span_of(whole), "whole", &err);
    assert_ok(older && newer);
    assert_string_equal(older->json, newer->json);
    const char *keys[] = {"\"scale\"", "attention_activation", "admit_after", "expire_after"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_non_null(strstr(older->json, keys[i]));
    model_settings_free(older);
    model_settings_free(newer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_is_unknown_to_serving_and_training_until_its_third_sighting),
        cmocka_unit_test(a_step_that_is_not_finite_or_not_applied_is_no_sighting_and_takes_no_time),
        cmocka_unit_test(
            a_flood_of_new_ids_fills_a_fixed_room_and_admits_only_one_that_keeps_coming),
        cmocka_unit_test(a_forgotten_id_starts_counting_again),
        cmocka_unit_test(changed_settings_keep_the_rows_and_as_many_counts_as_fit),
        cmocka_unit_test(stored_settings_that_leave_defaults_out_equal_those_that_spell_them_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
