/* The keys that a card finds for a step are the host's, whatever requests do to the cache. */
#include "model/scoring/workspace.h"
#include "tests/unit/kernels/backends.h"
#include "tests/unit/model/fixture.h"

static error err;

/* `on_cpu` is host memory. */
static void assert_same_words(workspace *w, const void *on_card, const void *on_cpu, size_t count) {
    assert_true((on_card == NULL) == (on_cpu == NULL) && count > 0);
    if (!on_card)
        return;
    const backend *card = w->model->device;
    void *copy = card->allocate_pinned(count * sizeof(uint32_t), &err);
    assert_ok(copy);
    card->download(w->stream, copy, on_card, count * sizeof(uint32_t));
    assert_ok(card->synchronize(w->stream, &err));
    assert_memory_equal(copy, on_cpu, count * sizeof(uint32_t));
    card->release_pinned(copy);
}

static void assert_same_lists(workspace *card, const workspace *cpu, const batch *b) {
    const pass *got = &card->pass, *wanted = &cpu->pass;
    assert_true(card->card_has_keys && got->key_count == wanted->key_count);
    for (uint32_t i = 0; i < got->key_count; i++)
        assert_true(row_key_equal(card->index.keys.items[i], cpu->index.keys.items[i]));
    size_t sums = (got->network->widths.count + 1) * got->key_count;
    size_t uses = wanted->by_key.offsets[sums];
    assert_same_words(card, got->by_field.items, wanted->by_field.items, batch_id_count(b));
    assert_same_words(card, got->by_key.offsets, wanted->by_key.offsets, sums + 1);
    assert_same_words(card, got->by_key.items, wanted->by_key.items, uses);
    assert_same_words(card, got->by_key.weights, wanted->by_key.weights, uses);
}

static batch batch_with_weights(const model *m, bool has_weights) {
    batch b = made_up_batch(m, 3, 200, 90);
    assert_ok(batch_expect_id_weights(&b, has_weights, &err));
    for (size_t i = 0; has_weights && i < batch_id_count(&b); i++)
        b.id_weights.items[i] = 0.5f + hash_uniform(9, i);
    return b;
}

static void compare_lists(const char *yaml, bool has_weights) {
    enum { CARD, CPU, SIDES };
    const backend *devices[SIDES] = {backend_under_test(), cpu_backend(INSTRUCTIONS_AUTO, &err)};
    workspace w[SIDES] = {0};
    batch_part parts[SIDES];
    batch b[SIDES];
    for (int side = 0; side < SIDES; side++) {
        model *m = model_on(devices[side], yaml, NULL, ROOMY);
        b[side] = batch_with_weights(m, has_weights);
        assert_ok(workspace_init(&w[side], m, 1, FOR_TRAINING, &err));
        w[side].given = (step_inputs){b[side].weights.items, b[side].weights.items, 1};
        parts[side] = first_micro_batch(m->settings, &b[side], NULL, &w[side].pass);
        assert_ok(workspace_begin(&w[side], &parts[side], &err));
    }
    assert_same_lists(&w[CARD], &w[CPU], &b[CPU]);
    while (next_micro_batch(&parts[CARD]) && next_micro_batch(&parts[CPU])) {
        for (int side = 0; side < SIDES; side++)
            assert_ok(workspace_move_on(&w[side], &parts[side], &err));
        assert_same_lists(&w[CARD], &w[CPU], &b[CPU]);
    }
    for (int side = 0; side < SIDES; side++) {
        assert_ok(workspace_finish(&w[side], true, &err));
        workspace_free(&w[side]);
        batch_free(&b[side]);
        model_close(w[side].model);
    }
}

#define MIXED_FEATURES                                                                             \
    "features: [{name: user, type: id, dim: 3}, {name: site, type: id, use: wide},\n"              \
    "           {name: tags, type: ids, pooling: mean}, {name: shop, type: id, use: deep}]\n"      \
    "model: {type: wide_deep, dim: 4, hidden: [5]}\n"

TEST(the_cards_lists_are_the_hosts) {
    static const char *const configs[] = {SMALL_MODEL, IDS_MODEL(""), MIXED_FEATURES,
                                          MIXED_FEATURES "train: {micro_batches: 3}"};
    for (size_t i = 0; i < 2 * COUNT_OF(configs); i++)
        compare_lists(configs[i / 2], i % 2);
}

TEST(the_host_sorts_a_batch_in_which_one_id_has_very_many_uses) {
    enum { USES = 20000 };
    static const uint64_t ids[USES];
    float row[16];
    model *m = new_model(IDS_MODEL(""), NULL, ROOMY);
    batch b = batch_empty(m->settings);
    add_example(&b, 1, 0, ids, USES);
    workspace w = {0};
    assert_ok(workspace_init(&w, m, 1, FOR_TRAINING, &err));
    w.given = (step_inputs){b.weights.items, b.weights.items, 1};
    batch_part part = first_micro_batch(m->settings, &b, NULL, &w.pass);
    assert_ok(workspace_finish(&w, workspace_begin(&w, &part, &err), &err));
    assert_false(w.card_has_keys);
    workspace_free(&w);
    trainer *t = new_trainer(m);
    learn(t, &b);
    assert_int_equal(commit_and_read_row(t, m, (row_key){0, 0}, row).count, USES);
    trainer_destroy(t);
    batch_free(&b);
    model_close(m);
}

/* Requests that come in the middle of a step. */
static struct {
    const backend *real;
    model *model;
    scorer *scorer; /* NULL for none */
    uint64_t count;
} intruder;

enum { STORED_IDS = 400, FEW_SLOTS_BYTES = 6000 };

static void intrude(void) {
    for (int i = 0; intruder.scorer && i < 8; i++) {
        batch b = made_up_batch(intruder.model, ++intruder.count, 30, STORED_IDS);
        score(intruder.scorer, &b);
        batch_free(&b);
    }
}

static void sort_after_requests(stream *s, const sort_uses_args *args) {
    intrude();
    intruder.real->card->sort_uses(s, args);
}

static void logloss_after_requests(stream *s, const logloss_args *args) {
    intrude();
    intruder.real->logloss(s, args);
}

/* Commits leave the rows unpinned, and requests of the step's own examples have them cached. */
static uint64_t fingerprint_on(const backend *device, size_t cache_bytes) {
    model *m = intruder.model = model_on(device, IDS_MODEL(""), NULL, cache_bytes);
    trainer *t = new_trainer(m);
    scorer *s = new_scorer(m);
    learn_ids(t, m, 0, STORED_IDS, 0);
    intruder.scorer = s;
    for (uint64_t seed = 1000; seed < 1020; seed++) {
        batch b = made_up_batch(m, seed, 12, STORED_IDS);
        assert_ok(trainer_commit(t, &err));
        for (int i = 0; i < 3; i++)
            score(s, &b);
        learn(t, &b);
        batch_free(&b);
    }
    intruder.scorer = NULL;
    uint64_t fingerprint = commit_and_fingerprint(t, m);
    scorer_destroy(s);
    trainer_destroy(t);
    model_close(m);
    return fingerprint;
}

TEST(rows_that_are_evicted_after_the_probe_or_after_the_fetch_change_no_bit) {
    intruder.real = backend_under_test();
    backend after_probe = *intruder.real, after_fetch = *intruder.real;
    card_operations card = *intruder.real->card;
    card.sort_uses = sort_after_requests;
    after_probe.card = &card;
    after_fetch.logloss = logloss_after_requests;
    uint64_t undisturbed = fingerprint_on(intruder.real, ROOMY);
    assert_int_equal(fingerprint_on(&after_probe, FEW_SLOTS_BYTES), undisturbed);
    assert_int_equal(fingerprint_on(&after_fetch, FEW_SLOTS_BYTES), undisturbed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cards_lists_are_the_hosts),
        cmocka_unit_test(the_host_sorts_a_batch_in_which_one_id_has_very_many_uses),
        cmocka_unit_test(rows_that_are_evicted_after_the_probe_or_after_the_fetch_change_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
