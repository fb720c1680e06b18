/* Naming a row, and removing it on request. */
#include "model/features/encoder.h"
#include "model/features/row_key.h"
#include "tests/unit/model/fixture.h"
#include "tests/unit/scratch.h"

static const char NAMED[] = "features:\n"
                            "  - {name: price, type: number, transform: log}\n"
                            "  - {name: age, type: number, transform: bucket}\n"
                            "  - {name: user, type: id, hash_size: 1000}\n"
                            "  - {name: item, type: id, table: goods}\n"
                            "  - {name: seen, type: ids, table: goods}\n"
                            "  - {name: pair, type: cross, of: [user, item], table: pairs}\n";

static row_key encoded_key(const model_settings *s, const char *feature, const char *id) {
    error err;
    token text = {.data = id, .size = strlen(id)};
    column c = {.name = span_of(feature), .kind = VALUES_TOKENS, .tokens = &text, .count = 1};
    batch b = batch_empty(s);
    encoder *e = encoder_create(s, (feature_observer){0}, &err);
    assert_ok(e && encoder_append(e, &(columns){.count = 1, .features = &c, .feature_count = 1}, &b,
                                  &err));
    assert_int_equal(batch_id_count(&b), 1);
    row_key key = {b.ids.items[0], model_feature(s, feature)->table_number};
    encoder_destroy(e);
    batch_free(&b);
    return key;
}

TEST(a_name_and_an_id_give_the_key_that_the_encoder_gives) {
    error err;
    const char *ids[] = {"0", "12", "12.0", "-1", "012", "18446744073709551615", "u 7"};
    const char *names[][2] = {{"user", "user"}, {"seen", "seen"}, {"goods", "item"}};
    model_settings *s = new_settings(NAMED);
    for (size_t n = 0; n < COUNT_OF(names); n++) {
        for (size_t i = 0; i < COUNT_OF(ids); i++) {
            row_key key;
            assert_ok(model_row_key(s, names[n][0], span_of(ids[i]), &key, &err));
            assert_true(row_key_equal(key, encoded_key(s, names[n][1], ids[i])));
        }
    }
    model_settings_free(s);
}

static void check_refusal(const char *yaml, const char *name, const char *id, const char *message) {
    error err;
    row_key key;
    model_settings *s = new_settings(yaml);
    assert_fails_with(model_row_key(s, name, span_of(id), &key, &err), message);
    assert_int_equal(err.kind, ERROR_INVALID);
    model_settings_free(s);
}

TEST(what_names_no_row_is_refused) {
    check_refusal(NAMED, "itme", "1", "\"itme\"; the nearest feature that takes ids is \"item\"");
    check_refusal(NAMED, "price", "1", "price is a number");
    check_refusal(NAMED, "age", "1", "age is a number");
    check_refusal(NAMED, "pair", "1", "pair is a cross");
    check_refusal(NAMED, "pairs", "1", "pair is a cross");
    check_refusal(NAMED, "user", "", "an empty id");
    check_refusal("features: [{name: x, type: number}]", "x", "1", "x is a number");
    check_refusal("features: [{name: x, type: number}]", "y", "1", "no feature of this model");
}

static bool forget(trainer *t, row_key key) {
    error err;
    bool found;
    assert_ok(trainer_forget(t, key, &found, &err));
    return found;
}

static void check_forgetting(const char *path, size_t cache_bytes, bool stored) {
    error err;
    model *m = new_model(SMALL_MODEL, path, cache_bytes);
    trainer *t = new_trainer(m);
    learn_ids(t, m, 12, 2, 0);
    assert_ok(!stored || trainer_commit(t, &err));
    assert_int_equal(unknown_among(m, 12, 2), 0);
    assert_true(forget(t, (row_key){12, 1}));
    assert_int_equal(unknown_among(m, 12, 2), 1);
    assert_false(forget(t, (row_key){12, 1}) || forget(t, (row_key){14, 1}));
    assert_ok(trainer_commit(t, &err));
    trainer_destroy(t);
    model_close(m);

    m = open_model(path, cache_bytes);
    assert_true(m->opened_at.rows == 5 && m->opened_at.counts.rows_forgotten == 1);
    assert_int_equal(unknown_among(m, 12, 2), 1);
    t = new_trainer(m);
    learn_ids(t, m, 12, 2, 0);
    assert_true(trainer_progress(t)->rows == 6 && unknown_among(m, 12, 2) == 0);
    bool found;
    assert_fails_with(trainer_forget(t, (row_key){12, 3}, &found, &err), "no table number 3");
    trainer_destroy(t);
    model_close(m);
    database_remove(path);
}

TEST(a_forgotten_row_is_gone_at_once_and_until_its_id_is_learned_again) {
    for (int stored = 0; stored < 2; stored++) {
        check_forgetting(scratch_path(state, "model.mdb").text, ONE_BUCKET, stored);
        check_forgetting(scratch_path(state, "model.mdb").text, ROOMY, stored);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_and_an_id_give_the_key_that_the_encoder_gives),
        cmocka_unit_test(what_names_no_row_is_refused),
        scratch_test(a_forgotten_row_is_gone_at_once_and_until_its_id_is_learned_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
