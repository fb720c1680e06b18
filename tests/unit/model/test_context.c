/* A request's context is computed once, which changes no bit in any precision. */
#include "model/features/encoder.h"
#include "tests/unit/model/fixture.h"

#include <stdio.h>

enum { BATCH = 9, SEEN = 3, IDS = 12, COLUMNS = 7, CONTEXT_COLUMNS = 4 };

static const char features[] =
    "features:\n"
    "  - {name: item, type: id}\n"
    "  - {name: age, type: number, context: true}\n"
    "  - {name: user, type: id, context: true}\n"
    "  - {name: page, type: id, context: true}\n"
    "  - {name: seen, type: sequence, target: item, context: true}\n"
    "  - {name: absent, type: id, context: true}\n"
    "  - {name: user_page, type: cross, of: [user, page], context: true}\n"
    "  - {name: seen_item, type: cross, of: [seen, item]}\n"
    "  - {name: shop, type: id}\n";

static const char *const endings[] = {
    "model: {type: deepfm, dim: 17, hidden: [40, 33]}",
    "model: {type: wide_deep, hidden: []}",
    "model: {type: din, dim: 16, hidden: [40]}",
    "model: {type: dlrm, dim: 16, bottom: [40, 33], hidden: [40]}",
    "model: {type: dcn_v2, dim: 16, hidden: [40], batch_norm: true}",
    "  - {name: price, type: number}\nmodel: {type: dlrm, dim: 16, bottom: [40], hidden: [40]}",
    "  - {name: price, type: number}\nmodel: {type: dcn_v2, dim: 16, cross_rank: 35}",
};

static const int64_t ids[] = {3, 1, 4, 1, 5, 9, 2, 6, 500};
static const float numbers[] = {0.7f, 0.1f, 8, 2, 0, 1, -3, 5, 2};
static const uint32_t seen_length = SEEN;

static columns request(column out[COLUMNS]) {
    static const char *const names[] = {"age", "user", "page", "seen", "item", "shop", "price"};
    for (size_t i = 0; i < COLUMNS; i++) {
        bool shared = i < CONTEXT_COLUMNS;
        out[i] = (column){span_of(names[i]), VALUES_IDS, .ids = ids + (shared ? i : 0),
                          .count = shared ? 1 : BATCH, .shared = shared};
    }
    out[0].kind = out[COLUMNS - 1].kind = VALUES_NUMBERS;
    out[0].numbers = out[COLUMNS - 1].numbers = numbers;
    out[3].lengths = &seen_length;
    out[3].length_count = 1;
    out[3].count = SEEN;
    return (columns){BATCH, out, .feature_count = COLUMNS};
}

static model *trained_model(const char *ending, precision_kind precision) {
    char yaml[1024];
    snprintf(yaml, sizeof yaml, "%s%s", features, ending);
    model *m = new_model_in(precision, yaml);
    trainer *t = new_trainer(m);
    for (uint64_t step = 0; step < 4; step++)
        learn_made_up(t, m, step, 24, IDS);
    trainer_destroy(t);
    return m;
}

/* A GPU's bits depend on the size of a batch. */
static void assert_same_scores(const model *m, const float *got, const float *wanted) {
    for (size_t example = 0; example < BATCH; example++)
        assert_true(fabsf(got[example] - wanted[example]) <=
                    (m->device->shares_host_memory ? 0 : 1e-5f));
}

static void score_both_ways(model *m, const columns *input, bool shares, float repeated[BATCH]) {
    error err;
    encoder *e = encoder_create(m->settings, (feature_observer){0}, &err);
    scorer *s = new_scorer(m);
    batch b = batch_empty(m->settings);
    assert_ok(e && encoder_append(e, input, &b, &err));
    memcpy(repeated, score(s, &b).scores, BATCH * sizeof(float));
    size_t all_ids = batch_id_count(&b);
    uint32_t unknown = scorer_absent_ids(s).unknown;
    scorer_destroy(s);
    s = new_scorer(m); /* whose memory holds nothing that is right by chance */
    assert_ok(encoder_take_request(e, input, &b, &err));
    assert_true(b.shares_context == shares && (batch_id_count(&b) < all_ids) == shares);
    assert_same_scores(m, score(s, &b).scores, repeated);
    assert_int_equal(scorer_absent_ids(s).unknown, unknown);
    assert_true(repeated[0] != repeated[2]);
    batch_free(&b);
    scorer_destroy(s);
    encoder_destroy(e);
}

TEST(shared_context_scores_as_repeated_context_does) {
    static const precision_kind kinds[] = {PRECISION_FP32, PRECISION_BF16, PRECISION_INT8};
    column room[COLUMNS];
    columns input = request(room);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        float scores[COUNT_OF(kinds)][BATCH];
        for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
            model *m = trained_model(endings[i], kinds[kind]);
            score_both_ways(m, &input, true, scores[kind]);
            float off = 0;
            for (size_t example = 0; example < BATCH; example++)
                off = fmaxf(off, fabsf(scores[kind][example] - scores[0][example]));
            assert_true(off < 0.005f && (off > 0) == (kind > 0 && m->settings->widest_dim > 0));
            model_close(m);
        }
    }
}

TEST(a_context_feature_that_comes_with_the_candidates_is_not_shared) {
    column room[COLUMNS];
    float scores[BATCH];
    columns input = request(room);
    model *m = trained_model(endings[0], PRECISION_FP32);
    for (size_t i = 0; i < 2; i++) {
        room[i].shared = false;
        room[i].count = BATCH;
        room[1].ids = ids;
        score_both_ways(m, &input, false, scores);
        input = request(room);
    }
    model_close(m);
}

TEST(a_shared_cross_counts_against_the_limit_for_every_example) {
    static const int64_t many[128];
    static const uint32_t length = COUNT_OF(many);
    error err;
    model_settings *settings =
        new_settings("features: [{name: a, type: ids, context: true},\n"
                     "           {name: aa, type: cross, of: [a, b], context: true},\n"
                     "           {name: b, type: ids, context: true}]");
    column a = {span_of("a"), VALUES_IDS, true, .ids = many, length, &length, 1}, b = a;
    b.name = span_of("b");
    encoder *e = encoder_create(settings, (feature_observer){0}, &err);
    batch out = batch_empty(settings);
    columns input = {2, (column[]){a, b}, .feature_count = 2};
    assert_ok(encoder_take_request(e, &input, &out, &err) && out.shares_context);
    input.count = 4096;
    assert_fails_with(encoder_take_request(e, &input, &out, &err), "the limit is");
    batch_free(&out);
    encoder_destroy(e);
    model_settings_free(settings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_context_scores_as_repeated_context_does),
        cmocka_unit_test(a_context_feature_that_comes_with_the_candidates_is_not_shared),
        cmocka_unit_test(a_shared_cross_counts_against_the_limit_for_every_example),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
