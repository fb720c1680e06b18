/* Scoring: beside training, of unknown ids, and on a warmed cache. */
#include "model/store/warm.h"
#include "tests/unit/model/fixture.h"
#include "tests/unit/scratch.h"

#include <unistd.h>

enum { BATCH = 8, IDS = 20, STEPS = 100, SCORERS = 3 };

typedef struct {
    model *model;
    batch request;
    float expected[STEPS + 1][BATCH]; /* the request's scores after each step */
    atomic_uint replies, wrong_replies;
    atomic_bool done;
} race;

static void score_each_step_alone(race *r) {
    model *m = new_model(SMALL_MODEL, NULL, ROOMY);
    trainer *t = new_trainer(m);
    scorer *s = new_scorer(m);
    for (uint64_t step = 0; step <= STEPS; step++) {
        memcpy(r->expected[step], score(s, &r->request).scores, sizeof r->expected[step]);
        learn_made_up(t, m, step, BATCH, IDS);
    }
    assert_true(r->expected[STEPS][0] != r->expected[STEPS - 1][0]);
    scorer_destroy(s);
    trainer_destroy(t);
    model_close(m);
}

static void *serve(void *context) {
    race *r = context;
    scorer *s = new_scorer(r->model);
    for (uint64_t last_step = 0; !atomic_load(&r->done); atomic_fetch_add(&r->replies, 1)) {
        scoring reply = score(s, &r->request);
        bool right = reply.step >= last_step && reply.step <= STEPS;
        for (int i = 0; i < BATCH; i++)
            right = right && reply.scores[i] == r->expected[reply.step][i];
        atomic_fetch_add(&r->wrong_replies, !right);
        last_step = reply.step;
    }
    scorer_destroy(s);
    return NULL;
}

static void train_between_replies(race *r) {
    error err;
    trainer *t = new_trainer(r->model);
    for (uint64_t step = 0; step < STEPS; step++) {
        learn_made_up(t, r->model, step, BATCH, IDS);
        assert_ok(step % 7 > 0 || trainer_commit(t, &err));
        for (unsigned replies = atomic_load(&r->replies); atomic_load(&r->replies) == replies;)
            usleep(1);
    }
    trainer_destroy(t);
}

static void run_race(size_t cache_bytes) {
    error err;
    thread scorers[SCORERS];
    race r = {.model = new_model(SMALL_MODEL, NULL, cache_bytes)};
    r.request = made_up_batch(r.model, 999, BATCH, IDS);
    score_each_step_alone(&r);
    for (int i = 0; i < SCORERS; i++)
        assert_ok(thread_start(&scorers[i], "scorer", serve, &r, &err));
    train_between_replies(&r);
    atomic_store(&r.done, true);
    for (int i = 0; i < SCORERS; i++)
        thread_join(&scorers[i]);
    batch_free(&r.request);
    model_close(r.model);
    assert_int_equal(atomic_load(&r.wrong_replies), 0);
}

TEST(scorers_beside_training_get_the_scores_of_the_step_that_they_name) {
    run_race(ONE_BUCKET);
    run_race(ROOMY);
}

/* A model that has learned these ids in every table, and committed. */
static model *model_that_knows(const char *yaml, const char *path, const uint64_t *ids,
                               uint32_t count) {
    error err;
    model *m = new_model(yaml, path, ROOMY);
    trainer *t = new_trainer(m);
    batch b = batch_empty(m->settings);
    add_example(&b, 1, 1, ids, count);
    learn(t, &b);
    assert_ok(trainer_commit(t, &err));
    batch_free(&b);
    trainer_destroy(t);
    return m;
}

TEST(each_unknown_id_is_counted_once) {
    model *m = model_that_knows(SMALL_MODEL, NULL, (uint64_t[]){1}, 1);
    scorer *s = new_scorer(m);
    batch b = batch_empty(m->settings);
    add_example(&b, 0, 0, (uint64_t[]){1, 50}, 2);
    add_example(&b, 0, 0, (uint64_t[]){50, 51, 51}, 3);
    add_example(&b, 0, 0, (uint64_t[]){1}, 1);
    add_example(&b, 0, 0, (uint64_t[]){51}, 1);
    for (int cached = 0; cached < 2; cached++) {
        score(s, &b);
        assert_int_equal(scorer_absent_ids(s).unknown, 2 * b.fields);
    }
    assert_int_equal(row_tiers_statistics(m->tiers).buffered, 0);
    batch_free(&b);
    scorer_destroy(s);
    model_close(m);
}

static float score_of_ids(model *m, const uint64_t *ids, uint32_t count) {
    scorer *s = new_scorer(m);
    batch b = batch_empty(m->settings);
    add_example(&b, 0, 1, ids, count);
    float result = score(s, &b).scores[0];
    batch_free(&b);
    scorer_destroy(s);
    return result;
}

TEST(an_unknown_id_scores_as_no_id_does) {
    model *m = model_that_knows(SMALL_MODEL, NULL, (uint64_t[]){1}, 1);
    float without = score_of_ids(m, NULL, 0);
    assert_true(score_of_ids(m, (uint64_t[]){2}, 1) == without);
    assert_true(score_of_ids(m, (uint64_t[]){1}, 1) > without);
    model_close(m);
}

TEST(warming_caches_a_models_own_rows_for_the_tables_of_the_same_name) {
    error err;
    const uint64_t ids[] = {1, 2, 3};
    path_buffer path = scratch_path(state, "model.mdb");
    model *warm = model_that_knows(SMALL_MODEL, NULL, ids, 2);
    model *cold = model_that_knows("features: [{name: site, type: id}, {name: tags, type: ids}]\n"
                                   "model: {dim: 2, hidden: [4]}",
                                   path.text, ids, 3);
    float expected = score_of_ids(cold, ids, 2);
    model_close(cold);
    cold = open_model(path.text, ROOMY);
    assert_ok(model_warm_like(cold, warm, &err));
    row_key keys[16];
    size_t position = 0, count = 0;
    assert_false(row_tiers_list_cached(cold->tiers, &position, keys, COUNT_OF(keys), &count));
    assert_true(count == 2 && keys[0].table == 1 && keys[1].table == 1);
    assert_true(score_of_ids(cold, ids, 2) == expected);
    assert_int_equal(row_tiers_statistics(cold->tiers).lookups[TIER_CACHE], 2);
    model_close(cold);
    model_close(warm);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(scorers_beside_training_get_the_scores_of_the_step_that_they_name),
        scratch_test(each_unknown_id_is_counted_once),
        scratch_test(an_unknown_id_scores_as_no_id_does),
        scratch_test(warming_caches_a_models_own_rows_for_the_tables_of_the_same_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
