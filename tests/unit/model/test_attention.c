/* Neither sharing a history nor scoring its rows in blocks changes a bit, and sharing saves work.
 */
#include "kernels/cpu/operations.h"
#include "model/features/encoder.h"
#include "tests/unit/model/fixture.h"

#include <stdio.h>

/* The histories are longer than a block, and of two lengths. */
enum { CANDIDATES = 3, LONGER = 110, SHORTER = 101, IDS = 12, UNITS = 35 };

static const char features[] =
    "features:\n"
    "  - {name: item, type: id}\n"
    "  - {name: shop, type: id, dim: 5}\n"
    "  - {name: items, type: sequence, target: item, max_length: 200, context: true,\n"
    "     attention: past}\n"
    "  - {name: shops, type: sequence, target: shop, max_length: 200, dim: 5, %s}\n"
    "model: {type: din, dim: 32, hidden: [8], attention: [%s], activation: %s}";

static const struct {
    const char *shops, *layers, *activation;
} cases[] = {
    {"context: true, attention: past", "35, 4", "dice"},
    {"context: true", "35", "relu"},
    {"context: false", "35", "prelu"},
    {"context: false, attention: past", "35", "relu"},
    {"context: true, attention: past", "", "relu"},
};

static model *trained_model(size_t index, precision_kind precision) {
    char yaml[512];
    snprintf(yaml, sizeof yaml, features, cases[index].shops, cases[index].layers,
             cases[index].activation);
    model *m = new_model_in(precision, yaml);
    trainer *t = new_trainer(m);
    for (uint64_t step = 0; step < 3; step++)
        learn_made_up(t, m, step, 24, IDS);
    trainer_destroy(t);
    return m;
}

static columns request(column out[4], uint32_t first, uint32_t count) {
    static const uint32_t longer = LONGER, shorter = SHORTER;
    static int64_t ids[LONGER];
    for (size_t i = 0; i < LONGER; i++)
        ids[i] = (int64_t)(hash_at(1, i) % IDS);
    out[0] = (column){span_of("item"), VALUES_IDS, .ids = ids + first, count};
    out[1] = (column){span_of("shop"), VALUES_IDS, .ids = ids + 5 + first, count};
    out[2] = (column){span_of("items"), VALUES_IDS, true, .ids = ids, LONGER, &longer, 1};
    out[3] = (column){span_of("shops"), VALUES_IDS, true, .ids = ids + 2, SHORTER, &shorter, 1};
    return (columns){count, out, .feature_count = 4};
}

static void score_candidates(model *m, bool shares, uint32_t first, uint32_t count, float *scores) {
    error err;
    column room[4];
    columns input = request(room, first, count);
    encoder *e = encoder_create(m->settings, (feature_observer){0}, &err);
    scorer *s = new_scorer(m);
    batch b = batch_empty(m->settings);
    assert_ok(e && (shares ? encoder_take_request : encoder_append)(e, &input, &b, &err));
    assert_true(b.shares_context == shares);
    memcpy(scores, score(s, &b).scores, count * sizeof *scores);
    batch_free(&b);
    scorer_destroy(s);
    encoder_destroy(e);
}

/* A GPU's bits depend on the size of a batch. */
static void assert_same(const model *m, float got, float wanted) {
    assert_true(fabsf(got - wanted) <= (m->device->shares_host_memory ? 0 : 1e-5f));
}

TEST(a_candidate_scores_the_same_with_a_shared_history_and_alone) {
    static const precision_kind kinds[] = {PRECISION_FP32, PRECISION_BF16, PRECISION_INT8};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
            float shared[CANDIDATES], repeated[CANDIDATES], alone;
            model *m = trained_model(i, kinds[kind]);
            score_candidates(m, true, 0, CANDIDATES, shared);
            score_candidates(m, false, 0, CANDIDATES, repeated);
            score_candidates(m, false, CANDIDATES - 1, 1, &alone);
            for (size_t c = 0; c < CANDIDATES; c++)
                assert_same(m, shared[c], repeated[c]);
            assert_same(m, shared[CANDIDATES - 1], alone);
            assert_true(shared[0] != shared[1]);
            model_close(m);
        }
    }
}

static size_t attention_inputs;

static void counted_gemm(stream *s, const gemm_args *args) {
    if (args->b.columns == UNITS)
        attention_inputs += (size_t)args->a.rows * args->a.columns;
    cpu_gemm(s, args);
}

static size_t inputs_multiplied(model *m, bool shares) {
    float scores[CANDIDATES];
    const backend *own = m->device;
    cpu_variant counting = *(const cpu_variant *)own;
    counting.table.gemm = counted_gemm;
    m->device = &counting.table;
    attention_inputs = 0;
    score_candidates(m, shares, 0, CANDIDATES, scores);
    m->device = own;
    return attention_inputs;
}

TEST(the_keys_of_a_shared_history_are_multiplied_once) {
    static const uint32_t key_floats[] = {SHORTER * 37, LONGER * 32 + SHORTER * 5, LONGER * 32, 0};
    for (size_t i = 0; i < COUNT_OF(key_floats); i++) {
        model *m = trained_model(i, PRECISION_FP32);
        if (m->device->shares_host_memory)
            assert_int_equal(inputs_multiplied(m, false) - inputs_multiplied(m, true),
                             (size_t)(CANDIDATES - 1) * key_floats[i]);
        model_close(m);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_candidate_scores_the_same_with_a_shared_history_and_alone),
        cmocka_unit_test(the_keys_of_a_shared_history_are_multiplied_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
