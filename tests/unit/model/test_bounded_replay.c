/* With admission, expiry and forgetting at work, a model is still a function of its steps alone. */
#include "model/checkpoint/checkpoint.h"
#include "tests/unit/model/fixture.h"
#include "tests/unit/scratch.h"

/* Hundreds of rows, so that a step sweeps only some; and more waiting ids than have room. */
static const char BOUNDED[] =
    "features: [{name: a, type: ids}, {name: b, type: ids}, {name: c, type: ids}]\n"
    "model: {dim: 2, hidden: []}\n"
    "train: {admit_after: 2, admit_memory: 5KiB, expire_after: 16s}\n";

enum { STEPS = 240, BATCH = 24, IDS = 900, YEAR = 365 * 86400 };

typedef struct {
    path_buffer store, checkpoint;
    size_t cache_bytes;
    model *model;
    trainer *trainer;
    model_commit sealed;
} run;

/* Two steps a second, by a clock that is set back once and forward once. */
static uint32_t time_of(uint64_t step) {
    return (step < 70 ? 50 : step < 160 ? 40 : 60) * YEAR + (uint32_t)step / 2;
}

static void take_step(run *r) {
    error err;
    step_result result;
    bool found;
    uint64_t step = trainer_progress(r->trainer)->step;
    batch b = made_up_batch(r->model, step, BATCH, IDS);
    scorer *s = new_scorer(r->model);
    scoring served = score(s, &b);
    assert_ok(trainer_step(r->trainer, &b, time_of(step), &result, &err));
    assert_true(result.is_finite);
    for (uint32_t i = 0; i < BATCH; i++)
        assert_true(fabsf(result.scores[i] - served.scores[i]) < 1e-6f);
    assert_ok(trainer_forget(r->trainer, (row_key){hash_mix(step) % IDS, 1}, &found, &err));
    scorer_destroy(s);
    batch_free(&b);
}

static void finish_commit(run *r) {
    error err;
    assert_ok(!r->sealed.weights || model_write_commit(r->model, &r->sealed, &err));
}

/* A commit stays sealed over some steps. */
static void advance_commit(run *r) {
    error err;
    if (r->sealed.weights)
        finish_commit(r);
    else
        assert_ok(trainer_begin_commit(r->trainer, &r->sealed, &err));
}

static void close_run(run *r) {
    model_commit_drop(&r->sealed);
    trainer_destroy(r->trainer);
    model_close(r->model);
}

static void crash(run *r) {
    close_run(r);
    r->model = open_model(r->store.text, r->cache_bytes);
    r->trainer = new_trainer(r->model);
}

static manifest save(run *r) {
    error err;
    manifest saved, read;
    finish_commit(r);
    assert_ok(trainer_commit(r->trainer, &err) &&
              checkpoint_save(r->model->store, r->checkpoint.text, &saved, &err) &&
              manifest_read(&read, r->checkpoint.text, &err) &&
              checkpoint_verify(r->checkpoint.text, &read, &err));
    manifest_free(&saved);
    return read;
}

static void save_and_load(run *r) {
    error err;
    manifest m = save(r);
    const backend *device = r->model->device;
    close_run(r);
    database_remove(r->store.text);
    row_store *store = checkpoint_load(r->checkpoint.text, &m, m.settings, r->store.text, &err);
    r->model = model_open(store, (model_options){device, r->cache_bytes, PRECISION_FP32}, &err);
    assert_ok(r->model);
    r->trainer = new_trainer(r->model);
    manifest_free(&m);
}

/* Seed 0 leaves it undisturbed. */
static manifest play(void **state, uint64_t seed, size_t cache_bytes, learning_counts *counts) {
    run r = {scratch_path(state, "model.mdb"), scratch_path(state, "saved"),
             .cache_bytes = cache_bytes};
    r.model = new_model(BOUNDED, r.store.text, cache_bytes);
    r.trainer = new_trainer(r.model);
    for (uint64_t draws = 0; trainer_progress(r.trainer)->step < STEPS; draws++) {
        take_step(&r);
        uint64_t chance = seed ? hash_at(seed, draws) % 50 : UINT64_MAX;
        if (chance < 10)
            advance_commit(&r);
        else if (chance == 10)
            crash(&r);
        else if (chance == 11)
            save_and_load(&r);
    }
    manifest m = save(&r);
    *counts = trainer_progress(r.trainer)->counts;
    close_run(&r);
    database_remove(r.store.text);
    return m;
}

TEST(commits_crashes_loads_and_the_cache_size_change_no_bit_of_a_checkpoint) {
    learning_counts counts;
    manifest expected = play(state, 0, ROOMY, &counts);
    assert_true(counts.rows_expired > 500 && counts.rows_forgotten > 20);
    assert_true(expected.progress.rows > 500 && expected.progress.ids_waiting > 500);
    const size_t cache_sizes[] = {ONE_BUCKET, 8000, ROOMY};
    for (size_t i = 0; i < COUNT_OF(cache_sizes); i++) {
        manifest m = play(state, i + 1, cache_sizes[i], &counts);
        assert_string_equal(m.digest.text, expected.digest.text);
        assert_true(json_equal(m.files, expected.files));
        assert_memory_equal(&m.progress, &expected.progress, sizeof m.progress);
        manifest_free(&m);
    }
    manifest_free(&expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(commits_crashes_loads_and_the_cache_size_change_no_bit_of_a_checkpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
