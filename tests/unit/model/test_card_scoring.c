/* Scoring through a card's graphs gives the CPU's scores, wherever the rows are and whatever else
 * goes on. CMakeLists.txt plants bugs that these tests must catch. */
#include "base/clock.h"
#include "model/store/stored_model.h"
#include "tests/unit/kernels/backends.h"
#include "tests/unit/model/fixture.h"
#include "tests/unit/scratch.h"

#include <stdio.h>
#include <unistd.h>

enum { BATCH = 8, IDS = 60, LANES = 2 };

static const backend *the_cpu(void) {
    error err;
    const backend *cpu = cpu_backend(INSTRUCTIONS_AUTO, &err);
    assert_ok(cpu);
    return cpu;
}

static void assert_close(const float *got, const float *wanted, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (!(fabsf(got[i] - wanted[i]) <= 2e-5f))
            fail_msg("example %u scores %g on the card and %g on the CPU", i, got[i], wanted[i]);
}

/* Rates at which one stale row or one stale step shows in the scores. */
#define QUICK_TRAINING                                                                             \
    "train: {average: false, batch_size: 8, optimizer: {type: sgd, lr: 0.02},\n"                   \
    "        embedding_optimizer: {type: sgd, lr: 0.3}}\n"

static const char features[] = "features:\n"
                               "  - {name: age, type: number}\n"
                               "  - {name: raw, type: number, transform: none}\n"
                               "  - {name: bid, type: number, use: wide}\n"
                               "  - {name: user, type: id}\n"
                               "  - {name: site, type: id, use: wide}\n"
                               "  - {name: tags, type: ids, pooling: mean}\n"
                               "  - {name: words, type: ids, pooling: sum}\n";
static const char deep_features[] = "  - {name: hour, type: number, use: deep}\n"
                                    "  - {name: shop, type: id, use: deep}\n";

/* Known and unknown ids, in lists that are empty, short, and longer than a turn of the kernel. */
static batch varied_batch(const model *m, uint32_t count, bool has_weights) {
    error err;
    uint64_t ids[150];
    batch b = made_up_batch(m, 77, count - 1, 2 * IDS);
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        ids[i] = hash_mix(i) % (2 * IDS);
    add_example(&b, 0, 3, ids, COUNT_OF(ids));
    assert_ok(batch_expect_id_weights(&b, has_weights, &err));
    for (size_t i = 0; has_weights && i < batch_id_count(&b); i++)
        b.id_weights.items[i] = 2 * hash_uniform(5, i) - 0.5f;
    return b;
}

/* Leaves the model in its store, and gives the CPU's scores. */
static batch train_and_score(const char *yaml, const char *path, uint32_t count, bool has_weights,
                             float *scores) {
    error err;
    model *m = model_on(the_cpu(), yaml, path, ROOMY);
    trainer *t = new_trainer(m);
    scorer *s = new_scorer(m);
    for (uint64_t step = 0; step < 20; step++)
        learn_made_up(t, m, step, BATCH, IDS);
    assert_ok(trainer_commit(t, &err));
    batch b = varied_batch(m, count, has_weights);
    memcpy(scores, score(s, &b).scores, count * sizeof(float));
    scorer_destroy(s);
    trainer_destroy(t);
    model_close(m);
    return b;
}

static void check_model(const char *yaml, const char *path, uint32_t count, bool has_weights) {
    float wanted[64], missed[64];
    batch b = train_and_score(yaml, path, count, has_weights, wanted);
    model *m = open_model(path, 8 * ROOMY);
    scorer *s = new_scorer(m);
    memcpy(missed, score(s, &b).scores, count * sizeof(float));
    assert_close(missed, wanted, count);
    uint64_t stored = row_tiers_statistics(m->tiers).lookups[TIER_STORE];
    assert_memory_equal(score(s, &b).scores, missed, count * sizeof(float));
    assert_true(stored > 0 && row_tiers_statistics(m->tiers).lookups[TIER_STORE] == stored);
    scorer_destroy(s);
    model_close(m);
    batch_free(&b);
}

TEST(every_architecture_scores_as_on_the_cpu_and_has_the_same_bits_from_any_tier) {
    static const char *const models[] = {
        "{type: deepfm, dim: 16, hidden: [24, 9]}",
        "{type: deepfm, dim: 3, hidden: []}",
        "{type: deepfm, dim: 133, hidden: [5], activation: prelu}",
        "{type: wide_deep, hidden: []}",
        "{type: wide_deep, dim: 6, hidden: [7], dropout: 0.2}",
        "{type: dlrm, dim: 5, bottom: [6], hidden: [7]}",
        "{type: dcn_v2, dim: 2, hidden: [7], batch_norm: true}",
        "{type: dcn_v2, dim: 7, hidden: [7], structure: stacked}",
    };
    for (uint32_t i = 0; i < 2 * COUNT_OF(models); i++) {
        char yaml[1024], name[16];
        snprintf(yaml, sizeof yaml, "%s%smodel: %s\n" QUICK_TRAINING, features,
                 strstr(models[i / 2], "[]") ? "" : deep_features, models[i / 2]);
        snprintf(name, sizeof name, "%u.mdb", i);
        check_model(yaml, scratch_path(state, name).text, 1 + 3 * i, i % 2);
    }
}

static const char quick_model[] = "features: [{name: a, type: id}, {name: b, type: ids}]\n"
                                  "model: {dim: 2, hidden: [4]}\n" QUICK_TRAINING;

/* One model on the card and one on the CPU, to which the same things happen. */
enum { ON_CARD, ON_CPU, SIDES };

typedef struct {
    model *models[SIDES];
    trainer *trainers[SIDES];
    scorer *lanes[LANES], *reference;
} twins;

static twins twins_open(const backend *card, size_t cache_bytes) {
    error err;
    twins t = {.models = {model_on(card, quick_model, NULL, cache_bytes),
                          model_on(the_cpu(), quick_model, NULL, ROOMY)}};
    for (int side = 0; side < SIDES; side++)
        t.trainers[side] = new_trainer(t.models[side]);
    for (int lane = 0; lane < LANES; lane++)
        assert_ok((t.lanes[lane] = scorer_create_urgent(t.models[ON_CARD], &err)));
    t.reference = new_scorer(t.models[ON_CPU]);
    return t;
}

static void twins_close(twins *t) {
    for (int lane = 0; lane < LANES; lane++)
        scorer_destroy(t->lanes[lane]);
    scorer_destroy(t->reference);
    for (int side = 0; side < SIDES; side++) {
        trainer_destroy(t->trainers[side]);
        model_close(t->models[side]);
    }
}

static void twins_learn(twins *t, uint64_t seed, uint32_t count, uint64_t ids) {
    for (int side = 0; side < SIDES; side++)
        learn_made_up(t->trainers[side], t->models[side], seed, count, ids);
}

static void twins_commit(twins *t) {
    error err;
    assert_ok(trainer_commit(t->trainers[ON_CARD], &err));
}

static void twins_forget(twins *t, row_key key) {
    error err;
    bool found;
    for (int side = 0; side < SIDES; side++)
        assert_ok(trainer_forget(t->trainers[side], key, &found, &err));
}

static void twins_compare(twins *t, scorer *lane, uint64_t seed, uint64_t ids) {
    batch b = made_up_batch(t->models[ON_CPU], seed, BATCH, ids);
    scoring got = score(lane, &b), wanted = score(t->reference, &b);
    assert_close(got.scores, wanted.scores, BATCH);
    assert_int_equal(got.step, wanted.step);
    assert_int_equal(scorer_absent_ids(lane).unknown, scorer_absent_ids(t->reference).unknown);
    batch_free(&b);
}

static void play(size_t cache_bytes, uint64_t ids) {
    twins t = twins_open(backend_under_test(), cache_bytes);
    for (uint64_t move = 0; move < 200; move++) {
        uint64_t draw = hash_at(ids, move), kind = draw % 10;
        if (kind < 2)
            twins_learn(&t, move, BATCH, ids);
        else if (kind < 3)
            twins_commit(&t);
        else if (kind < 4)
            twins_forget(&t, (row_key){draw / 10 % ids, move % 2});
        else
            twins_compare(&t, t.lanes[kind % LANES], move, ids);
    }
    twins_close(&t);
}

TEST(lanes_see_each_step_eviction_and_removal) {
    play(ONE_BUCKET, 10);
    play(3000, 40);
    play(ROOMY, 20);
}

/* The index starts with 1,024 buckets, which split from 2,560 keys on. */
TEST(lanes_find_their_rows_while_the_index_grows) {
    twins t = twins_open(backend_under_test(), 4 * ROOMY);
    for (uint64_t step = 0; step < 24; step++) {
        twins_learn(&t, step, 150, 100000);
        twins_compare(&t, t.lanes[0], step / 2, 100000);
    }
    row_statistics rows = row_tiers_statistics(t.models[ON_CARD]->tiers);
    assert_true(rows.cached > 5200 && rows.cache_capacity > 4 * 8192);
    twins_close(&t);
}

/* Has a step try to apply itself between a request's launch and its end. */
static struct {
    const backend *card;
    backend spied;
    card_operations operations;
    twins twins;
    monitor monitor;
    thread learner;
    bool is_armed, has_applied;
} spy;

static void *apply_step(void *context) {
    error err;
    bool ok = trainer_apply(context, 0, &err) && trainer_commit(context, &err);
    monitor_enter(&spy.monitor);
    spy.has_applied = ok;
    monitor_notify(&spy.monitor);
    monitor_leave(&spy.monitor);
    return NULL;
}

/* A right program holds the step up, so then this waits until its deadline. */
static void replay_and_let_a_step_in(stream *s, graph *g) {
    error err;
    spy.card->card->replay(s, g);
    if (!spy.is_armed)
        return;
    spy.is_armed = false;
    assert_ok(thread_start(&spy.learner, "learner", apply_step, spy.twins.trainers[ON_CARD], &err));
    monitor_enter(&spy.monitor);
    for (double end = clock_seconds() + 1; !spy.has_applied && clock_seconds() < end;)
        monitor_wait_until(&spy.monitor, end);
    monitor_leave(&spy.monitor);
}

TEST(no_slot_changes_under_a_request) {
    error err;
    step_result result;
    spy.card = backend_under_test();
    spy.spied = *spy.card;
    spy.operations = *spy.card->card;
    spy.operations.replay = replay_and_let_a_step_in;
    spy.spied.card = &spy.operations;
    monitor_init(&spy.monitor);
    spy.twins = twins_open(&spy.spied, ROOMY);
    twins *t = &spy.twins;
    twins_learn(t, 1, BATCH, 10);
    batch b = made_up_batch(t->models[ON_CPU], 1, BATCH, 10);
    assert_ok(trainer_compute(t->trainers[ON_CARD], &b, &result, &err));
    spy.is_armed = true;
    twins_compare(t, t->lanes[0], 1, 10);
    thread_join(&spy.learner);
    assert_true(spy.has_applied);
    batch_free(&b);
    twins_close(t);
    monitor_destroy(&spy.monitor);
}

static void *open_reader(void *context, error *err) {
    (void)err;
    return context;
}

static void close_reader(void *reader) {
    (void)reader;
}

typedef struct {
    twins twins;
    bool is_armed;
} slow_remote;

/* All that would be stalled if the request still held a lock happens while it waits for this. */
static void read_slowly(void *reader, remote_row *rows, size_t count, bool patient) {
    slow_remote *remote = reader;
    (void)patient;
    for (size_t i = 0; i < count; i++)
        rows[i].answered = true;
    if (!remote->is_armed)
        return;
    remote->is_armed = false;
    twins_learn(&remote->twins, 2, BATCH, IDS);
    twins_compare(&remote->twins, remote->twins.lanes[1], 2, IDS);
}

static void wait_for_the_remote(bool has_graph) {
    error err;
    float wanted[BATCH];
    slow_remote remote = {.twins = twins_open(backend_under_test(), ONE_BUCKET)};
    twins *t = &remote.twins;
    twins_learn(t, 1, 4 * BATCH, IDS);
    twins_commit(t);
    row_tiers_use_remote(t->models[ON_CARD]->tiers,
                         (row_remote){open_reader, read_slowly, close_reader, &remote});
    scorer *waiter = scorer_create_urgent(t->models[ON_CARD], &err);
    assert_ok(waiter);
    batch b = made_up_batch(t->models[ON_CPU], 2, has_graph ? BATCH : 16385, IDS);
    memcpy(wanted, score(t->reference, &b).scores, sizeof wanted);
    remote.is_armed = true;
    scoring got = score(waiter, &b);
    assert_close(got.scores, wanted, BATCH);
    assert_true(got.step == 1 && !remote.is_armed);
    batch_free(&b);
    scorer_destroy(waiter);
    twins_close(t);
}

TEST(a_slow_tier_stalls_nobody_and_the_request_keeps_its_step) {
    alarm(200); /* a stall here is a deadlock */
    wait_for_the_remote(true);
    wait_for_the_remote(false);
    alarm(0);
}

/* Popular rows would be evicted by the scan if the cache never heard of the kernel's hits. */
TEST(rows_in_frequent_use_stay_cached_through_a_scan) {
    enum { POPULAR = 40, SCANNED = 16, ROUNDS = 150 };
    model *m = new_model(IDS_MODEL(""), NULL, 12 << 10);
    trainer *t = new_trainer(m);
    scorer *s = new_scorer(m);
    batch popular = batch_empty(m->settings);
    for (uint64_t copy = 0; copy < 64; copy++) {
        uint64_t ids[POPULAR / 4];
        for (uint64_t i = 0; i < COUNT_OF(ids); i++)
            ids[i] = 4 * i + copy % 4;
        add_example(&popular, 0, 0, ids, COUNT_OF(ids));
    }
    learn(t, &popular);
    commit_and_fingerprint(t, m);
    uint64_t reread = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        batch scan = batch_of_ids(m, 1000 + round * SCANNED, SCANNED);
        score(s, &scan);
        uint64_t before = row_tiers_statistics(m->tiers).lookups[TIER_STORE];
        score(s, &popular);
        reread += row_tiers_statistics(m->tiers).lookups[TIER_STORE] - before;
        batch_free(&scan);
    }
    assert_in_range(reread, 0, POPULAR / 2);
    batch_free(&popular);
    scorer_destroy(s);
    trainer_destroy(t);
    model_close(m);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_architecture_scores_as_on_the_cpu_and_has_the_same_bits_from_any_tier),
        cmocka_unit_test(lanes_see_each_step_eviction_and_removal),
        cmocka_unit_test(lanes_find_their_rows_while_the_index_grows),
        cmocka_unit_test(no_slot_changes_under_a_request),
        cmocka_unit_test(a_slow_tier_stalls_nobody_and_the_request_keeps_its_step),
        cmocka_unit_test(rows_in_frequent_use_stay_cached_through_a_scan),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
