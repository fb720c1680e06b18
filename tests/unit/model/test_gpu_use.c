/* What a request and a step cost a GPU, and what its failures reach. Only the emulator can tell. */
#include "model/scoring/card_keys.h"
#include "tests/emulator/emulator.h"
#include "tests/unit/kernels/backends.h"
#include "tests/unit/model/fixture.h"

enum { BATCH = 16, IDS = 30 };

typedef struct {
    model *model;
    trainer *trainer;
    scorer *scorer;
    batch batch;
    emulator_counters seen;
} scene;

/* What the GPU was asked to do since the last call. */
static emulator_counters calls_made(scene *s) {
    emulator_counters before = s->seen, *now = &s->seen;
    assert_true(emulator_read_counters(now));
    return (emulator_counters){.uploads = now->uploads - before.uploads,
                               .downloads = now->downloads - before.downloads,
                               .synchronizations = now->synchronizations - before.synchronizations,
                               .launches = now->launches - before.launches,
                               .urgent_launches = now->urgent_launches - before.urgent_launches,
                               .graph_launches = now->graph_launches - before.graph_launches,
                               .unaligned_products =
                                   now->unaligned_products - before.unaligned_products,
                               .heuristics = now->heuristics - before.heuristics,
                               .products = now->products - before.products,
                               .tensor_products = now->tensor_products - before.tensor_products,
                               .allocations = now->allocations - before.allocations,
                               .releases = now->releases - before.releases};
}

/* Has learned and scored its batch, so that every buffer has its size. */
static scene scene_with(model *m) {
    scene s = {.model = m};
    if (!emulator_read_counters(&s.seen)) {
        model_close(s.model);
        skip();
    }
    s.trainer = new_trainer(s.model);
    s.scorer = new_scorer(s.model);
    s.batch = made_up_batch(s.model, 1, BATCH, IDS);
    learn(s.trainer, &s.batch);
    score(s.scorer, &s.batch);
    calls_made(&s);
    return s;
}

static scene scene_of(const char *yaml, size_t cache_bytes) {
    return scene_with(new_model(yaml, NULL, cache_bytes));
}

static scene scene_open(size_t cache_bytes) {
    return scene_of(SMALL_MODEL, cache_bytes);
}

static void scene_close(scene *s) {
    batch_free(&s->batch);
    scorer_destroy(s->scorer);
    trainer_destroy(s->trainer);
    model_close(s->model);
}

static void assert_one_round_trip(emulator_counters calls) {
    assert_int_equal(calls.uploads, 1);
    assert_int_equal(calls.downloads, 1);
    assert_int_equal(calls.synchronizations, 1);
    assert_int_equal(calls.allocations + calls.releases, 0);
}

TEST(a_warm_request_of_any_size_is_one_round_trip_and_one_graph_of_few_kernels) {
    static const char yaml[] =
        "features: [{name: I1..I3, type: number}, {name: C1..C2, type: id}]\n"
        "model: {type: deepfm, dim: 5, hidden: [9, 9, 9]}";
    setenv(EMULATOR_CARD_VARIABLE, "80", 1);
    for (precision_kind kind = PRECISION_FP32; kind <= PRECISION_BF16; kind++) {
        scene s = scene_with(new_model_in(kind, yaml));
        for (uint32_t copies = 1, count = 1; count < 600; copies *= 3, count += copies) {
            error err;
            batch b = batch_empty(s.model->settings);
            while (b.count < count)
                assert_ok(batch_append(&b, &s.batch, b.count % BATCH, 1, &err));
            score(s.scorer, &b);
            emulator_counters calls = calls_made(&s);
            assert_one_round_trip(calls);
            assert_true(calls.graph_launches == 1 && calls.heuristics == 0);
            assert_in_range(calls.launches, 5, 6);
            batch_free(&b);
        }
        scene_close(&s);
    }
    unsetenv(EMULATOR_CARD_VARIABLE);
}

TEST(requests_go_before_steps) {
    error err;
    scene s = scene_open(ROOMY);
    scorer *lane = scorer_create_urgent(s.model, &err);
    assert_ok(lane);
    calls_made(&s);
    score(lane, &s.batch);
    emulator_counters calls = calls_made(&s);
    assert_true(calls.launches > 0 && calls.urgent_launches == calls.launches);
    learn(s.trainer, &s.batch);
    calls = calls_made(&s);
    /* Requests wait for the step's read of the slots and for its write, so those are urgent too. */
    assert_true(calls.launches > 20 && calls.urgent_launches == 2);
    scorer_destroy(lane);
    scene_close(&s);
}

TEST(an_id_without_a_row_costs_no_second_pass) {
    scene s = scene_open(ROOMY);
    batch unknown = batch_of_ids(s.model, 1000, 2);
    for (int offered = 0; offered < 2; offered++) {
        score(s.scorer, &unknown);
        emulator_counters calls = calls_made(&s);
        assert_true(calls.uploads == 1 && calls.downloads == 1 && calls.synchronizations == 1);
    }
    batch_free(&unknown);
    scene_close(&s);
}

TEST(stored_rows_cost_one_more_round_trip_and_their_offer_waits_for_nothing) {
    error err;
    scoring result;
    scene s = scene_open(ONE_BUCKET);
    assert_ok(trainer_commit(s.trainer, &err));
    assert_ok(scorer_score(s.scorer, &s.batch, &result, &err));
    calls_made(&s);
    uint64_t stored = row_tiers_statistics(s.model->tiers).lookups[TIER_STORE];
    assert_ok(scorer_score(s.scorer, &s.batch, &result, &err));
    assert_true(row_tiers_statistics(s.model->tiers).lookups[TIER_STORE] > stored);
    emulator_counters calls = calls_made(&s);
    assert_true(calls.downloads == 2 && calls.synchronizations == 2 && calls.allocations == 0);
    scorer_offer(s.scorer);
    emulator_counters offer = calls_made(&s);
    assert_int_equal(offer.synchronizations + offer.downloads + offer.allocations, 0);
    scene_close(&s);
}

TEST(a_batch_beyond_the_graphs_releases_no_memory) {
    scene s = scene_of(IDS_MODEL(""), ROOMY);
    batch large = made_up_batch(s.model, 2, 20000, IDS);
    score(s.scorer, &large);
    emulator_counters calls = calls_made(&s);
    assert_true(calls.graph_launches == 0 && calls.allocations > 0 && calls.releases == 0);
    batch_free(&large);
    scene_close(&s);
}

static size_t bytes_downloaded;
static const backend *spied_on;

static void count_download(stream *s, void *pinned, const void *device, size_t bytes) {
    bytes_downloaded += bytes;
    spied_on->download(s, pinned, device, bytes);
}

TEST(a_steps_rows_come_down_only_at_the_commit) {
    enum { ROWS = 200 };
    error err;
    spied_on = backend_under_test();
    backend counting = *spied_on;
    counting.download = count_download;
    model *m = model_on(&counting, IDS_MODEL(""), NULL, ROOMY);
    trainer *t = new_trainer(m);
    size_t row_bytes = ROWS * row_store_shape(m->store).floats * sizeof(float);
    bytes_downloaded = 0;
    learn_ids(t, m, 0, ROWS, 0);
    assert_in_range(bytes_downloaded - key_answer_room(ROWS) - transfer_room(ROWS), 1,
                    4 * BACKEND_ALIGNMENT);
    bytes_downloaded = 0;
    assert_ok(trainer_commit(t, &err));
    assert_true(bytes_downloaded >= row_bytes && row_bytes > 4 * BACKEND_ALIGNMENT);
    trainer_destroy(t);
    model_close(m);
}

/* For its keys, for the rows that the last step added to the index, for its slots and its results.
 */
TEST(a_steady_step_waits_at_most_four_times_and_allocates_nothing) {
    scene s = scene_open(ROOMY);
    for (uint64_t seed = 2; seed < 6; seed++) {
        learn_made_up(s.trainer, s.model, seed, BATCH / 2, 1000);
        emulator_counters calls = calls_made(&s);
        assert_in_range(calls.synchronizations, 3, 4);
        assert_int_equal(calls.allocations + calls.releases, 0);
    }
    scene_close(&s);
}

#define TWO_LAYERS(precision)                                                                      \
    "features: [{name: x, type: number, transform: none},\n"                                       \
    "           {name: user, type: id, context: true}, {name: item, type: id}]\n"                  \
    "model: {dim: 6, hidden: [20, 12]}\n"                                                          \
    "train: {precision: " precision "}"

/* Two products go forward through the fused perceptron. Training's own forward has three, the
 * context's being one, and four go back. Only the layers with one output stay in fp32. */
TEST(in_16_bits_the_hidden_layers_use_tensor_cores_and_wait_no_more) {
    static const char *const configs[] = {TWO_LAYERS("bf16"), TWO_LAYERS("fp16")};
    setenv(EMULATOR_CARD_VARIABLE, "80", 1);
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        scene s = scene_with(new_model_in(PRECISION_BF16, configs[i]));
        score(s.scorer, &s.batch);
        emulator_counters calls = calls_made(&s);
        assert_one_round_trip(calls);
        assert_true(calls.tensor_products == 2 && calls.products == 2);
        trainer_want_scores(s.trainer, false);
        learn(s.trainer, &s.batch);
        calls = calls_made(&s);
        /* The served weights' forward is fused only if it is in scoring's precision. */
        assert_int_equal(calls.tensor_products, (i == 0 ? 2 : 3) + 3 + 4);
        assert_int_equal(calls.unaligned_products, 0);
        assert_in_range(calls.synchronizations, 3, 4);
        assert_int_equal(calls.allocations + calls.releases, 0);
        scene_close(&s);
    }
    unsetenv(EMULATOR_CARD_VARIABLE);
}

static emulator_counters calls_for_new_ids(const char *yaml, learning_counts *counts) {
    scene s = scene_of(yaml, ROOMY);
    for (uint32_t second = 1; second <= 8; second++)
        learn_ids(s.trainer, s.model, 1000 + 4 * second, 8, second);
    emulator_counters calls = calls_made(&s);
    *counts = trainer_progress(s.trainer)->counts;
    scene_close(&s);
    return calls;
}

TEST(admission_and_expiry_add_no_copy_and_no_wait) {
    learning_counts counts;
    emulator_counters plain = calls_for_new_ids(IDS_MODEL(""), &counts);
    emulator_counters bounded =
        calls_for_new_ids(IDS_MODEL("admit_after: 2, expire_after: 1s"), &counts);
    assert_true(counts.rows_expired > 0);
    assert_in_range(bounded.uploads, 1, plain.uploads);
    assert_int_equal(bounded.downloads, plain.downloads);
    assert_in_range(bounded.synchronizations, 1, plain.synchronizations);
}

static bool step_while_failing(scene *s, const batch *b, const char *call, error *err) {
    step_result result;
    setenv(EMULATOR_FAULT_VARIABLE, call, 1);
    bool ok = trainer_step(s->trainer, b, 0, &result, err);
    unsetenv(EMULATOR_FAULT_VARIABLE);
    return ok;
}

/* Fails three times, and must leave the scores as they were. */
static void fail_steps(scene *s, const batch *b, const char *call) {
    error err;
    float before = score(s->scorer, &s->batch).scores[0];
    for (int attempt = 0; attempt < 3; attempt++) {
        assert_false(step_while_failing(s, b, call, &err));
        assert_true(score(s->scorer, &s->batch).scores[0] == before);
    }
}

TEST(a_step_without_memory_spares_serving_and_can_be_retried) {
    scene s = scene_open(ROOMY), spared = scene_open(ROOMY);
    batch large = made_up_batch(s.model, 2, 20 * BATCH, 20 * IDS);
    fail_steps(&s, &large, "cudaMalloc");
    learn(s.trainer, &large);
    learn(spared.trainer, &large);
    assert_int_equal(commit_and_fingerprint(s.trainer, s.model),
                     commit_and_fingerprint(spared.trainer, spared.model));
    batch_free(&large);
    scene_close(&s);
    scene_close(&spared);
}

TEST(a_step_that_cublas_fails_spares_serving_and_commits) {
    scene s = scene_open(ROOMY);
    uint64_t before = commit_and_fingerprint(s.trainer, s.model);
    fail_steps(&s, &s.batch, "cublasLtMatmul");
    assert_int_equal(commit_and_fingerprint(s.trainer, s.model), before);
    scene_close(&s);
}

TEST(a_request_whose_graph_fails_spares_other_scorers) {
    error err;
    scoring result;
    scene s = scene_open(ONE_BUCKET);
    scorer *unlucky = new_scorer(s.model);
    float before = score(s.scorer, &s.batch).scores[0];
    setenv(EMULATOR_FAULT_VARIABLE, "cudaGraphLaunch", 1);
    bool ok = scorer_score(unlucky, &s.batch, &result, &err);
    unsetenv(EMULATOR_FAULT_VARIABLE);
    assert_false(ok);
    scorer_offer(unlucky);
    assert_true(score(s.scorer, &s.batch).scores[0] == before);
    scorer_destroy(unlucky);
    scene_close(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_warm_request_of_any_size_is_one_round_trip_and_one_graph_of_few_kernels),
        cmocka_unit_test(requests_go_before_steps),
        cmocka_unit_test(an_id_without_a_row_costs_no_second_pass),
        cmocka_unit_test(stored_rows_cost_one_more_round_trip_and_their_offer_waits_for_nothing),
        cmocka_unit_test(a_batch_beyond_the_graphs_releases_no_memory),
        cmocka_unit_test(a_steps_rows_come_down_only_at_the_commit),
        cmocka_unit_test(a_steady_step_waits_at_most_four_times_and_allocates_nothing),
        cmocka_unit_test(in_16_bits_the_hidden_layers_use_tensor_cores_and_wait_no_more),
        cmocka_unit_test(admission_and_expiry_add_no_copy_and_no_wait),
        cmocka_unit_test(a_step_without_memory_spares_serving_and_can_be_retried),
        cmocka_unit_test(a_step_that_cublas_fails_spares_serving_and_commits),
        cmocka_unit_test(a_request_whose_graph_fails_spares_other_scorers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
