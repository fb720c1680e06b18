/* The pace of training as it is stored: what it keeps, what is refused, and what it cannot harm. */
#include "model/store/stored_model.h"
#include "tests/unit/kernels/backends.h"
#include "tests/unit/model/fixture.h"
#include "tests/unit/scratch.h"

#include <float.h>
#include <math.h>

enum { IDS = 40, STEPS = 12 };

static const char STANDARDIZING[] = "features: [{name: x, type: number}, {name: a, type: ids}]\n"
                                    "model: {dim: 2, hidden: [4], batch_norm: true}\n"
                                    "train: {batch_size: 16}";

static error err;

/* Of uneven size and weights. */
static bool try_step(trainer *t, const model *m, uint64_t step) {
    step_result result;
    batch b = made_up_batch(m, step, step % 3 ? 16 : 11, IDS);
    for (uint32_t example = 0; example < b.count; example++)
        b.weights.items[example] = 0.5f + hash_uniform(step, example);
    assert_ok(trainer_step(t, &b, 0, &result, &err));
    batch_free(&b);
    return result.is_finite;
}

/* Closes the model, and returns its fingerprint. */
static uint64_t learn_steps(model *m, uint64_t first, uint64_t end, pace_state *pace) {
    trainer *t = new_trainer(m);
    for (uint64_t step = first; step < end; step++)
        assert_true(try_step(t, m, step));
    *pace = trainer_progress(t)->pace;
    uint64_t fingerprint = commit_and_fingerprint(t, m);
    trainer_destroy(t);
    model_close(m);
    return fingerprint;
}

static json_t *pace_after(uint64_t steps) {
    pace_state pace;
    learn_steps(new_model(STANDARDIZING, NULL, ROOMY), 0, steps, &pace);
    return pace_to_json(&pace);
}

TEST(reopening_after_every_step_changes_no_bit) {
    pace_state whole, in_parts;
    path_buffer path = scratch_path(state, "model.mdb");
    uint64_t fingerprint = learn_steps(new_model(STANDARDIZING, path.text, ROOMY), 0, 1, &in_parts);
    for (uint64_t step = 1; step < STEPS; step++)
        fingerprint = learn_steps(open_model(path.text, ROOMY), step, step + 1, &in_parts);
    assert_int_equal(fingerprint,
                     learn_steps(new_model(STANDARDIZING, NULL, ROOMY), 0, STEPS, &whole));
    assert_true(whole.averaging.correction != 0 && whole.unfilled > 0);
    assert_memory_equal(&in_parts.weighing, &whole.weighing, sizeof whole.weighing);
}

TEST(no_pace_is_all_zeros) {
    pace_state pace = {.unfilled = 1, .weighing.unit = 2, .averaging.began_untrained = true};
    assert_ok(pace_from_json(NULL, STEPS, &pace, &err));
    assert_true(pace.unfilled == 0 && pace.weighing.unit == 0 && !pace.averaging.began_untrained);
}

/* Takes over `value`; NULL leaves the member out. */
static void check_refusal(const char *key, json_t *value) {
    pace_state pace;
    json_t *object = pace_to_json(&(pace_state){0});
    assert_int_equal(value ? json_object_set_new(object, key, value) : json_object_del(object, key),
                     0);
    assert_fails_with(pace_from_json(object, STEPS, &pace, &err), "pace: ");
    assert_int_equal(err.kind, ERROR_INVALID);
    json_decref(object);
}

TEST(a_member_that_is_missing_or_out_of_range_is_refused) {
    const char *key;
    json_t *value, *zeros = pace_to_json(&(pace_state){0});
    json_object_foreach(zeros, key, value) {
        if (json_is_boolean(value))
            continue;
        check_refusal(key, NULL);
        check_refusal(key, json_string("nan"));
        check_refusal(key, json_real(1e39));
        check_refusal(key, json_real(-1e39));
        if (strcmp(key, "recent_miss") != 0 && strcmp(key, "correction") != 0)
            check_refusal(key, json_integer(-1));
    }
    check_refusal("unfilled", json_integer(STEPS * BATCH_PARTS + 1));
    json_decref(zeros);
}

static model *model_with(const progress *p) {
    transaction t;
    model_settings *settings = new_settings(STANDARDIZING);
    row_store *store = stored_model_create_untrained(NULL, settings, &err);
    assert_ok(
        store && transaction_write(&t, row_store_database(store), &err) &&
        transaction_finish(&t, stored_model_put_header(store, &t, settings->json, p, &err), &err));
    model *m =
        model_open(store, (model_options){backend_under_test(), ONE_BUCKET, PRECISION_FP32}, &err);
    assert_ok(m);
    model_settings_free(settings);
    return m;
}

/* A commit leaves the dense weights in `dense_on_host`, and fails if the pace is not finite. */
static bool learns_soundly(const json_t *pace) {
    progress p = {.step = STEPS};
    if (!pace_from_json(pace, p.step, &p.pace, &err))
        return true;
    model *m = model_with(&p);
    trainer *t = new_trainer(m);
    bool is_sound = true;
    for (uint64_t step = 0; step < STEPS; step++)
        is_sound &= try_step(t, m, step);
    is_sound &= trainer_commit(t, &err);
    for (size_t i = 0; i < m->network->floats; i++)
        is_sound &= isfinite(m->dense_on_host[i]) != 0;
    trainer_destroy(t);
    model_close(m);
    return is_sound;
}

/* Sets about a third of the figures to an extreme that `draw` picks. */
static void spoil(json_t *pace, uint64_t draw) {
    static const double extremes[] = {0, FLT_TRUE_MIN, 1e-9, 1e5, 1e9, FLT_MAX};
    const char *key;
    json_t *value;
    json_object_foreach(pace, key, value) {
        draw = hash_at(draw, 0);
        size_t pick = draw % (3 * COUNT_OF(extremes));
        if (json_is_real(value) && pick < COUNT_OF(extremes))
            json_real_set(value, copysign(extremes[pick], json_real_value(value)));
    }
    json_object_set_new(pace, "began_untrained", json_boolean(draw >> 63));
    json_object_set_new(pace, "unfilled", json_integer(draw >> 62 & 1 ? STEPS * BATCH_PARTS : 0));
}

TEST(any_pace_that_is_accepted_lets_learning_go_on_and_keeps_the_weights_finite) {
    json_t *sound = pace_after(STEPS);
    for (uint64_t draw = 0; draw < 200; draw++) {
        json_t *pace = json_deep_copy(sound);
        spoil(pace, draw);
        if (!learns_soundly(pace))
            fail_msg("it cannot learn from %s", json_dumps(pace, 0));
        json_decref(pace);
    }
    json_decref(sound);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(reopening_after_every_step_changes_no_bit),
        cmocka_unit_test(no_pace_is_all_zeros),
        cmocka_unit_test(a_member_that_is_missing_or_out_of_range_is_refused),
        cmocka_unit_test(
            any_pace_that_is_accepted_lets_learning_go_on_and_keeps_the_weights_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
