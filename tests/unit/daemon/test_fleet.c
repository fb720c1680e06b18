/* What a learner hands its replicas, with no Redis between them. */
#include "daemon/fleet/changes.h"
#include "daemon/fleet/lease.h"
#include "daemon/fleet/replica.h"
#include "daemon/fleet/stream_place.h"
#include "tests/unit/daemon/served_scene.h"

static error err;

/* A learner that has begun a generation, and a replica that has joined it. */
typedef struct {
    scene learner, replica;
    change_source changes;
    uint64_t number;    /* of the last update */
    size_t stored_rows; /* that came before the first update */
} pair;

static json_t *describe(pair *p, generation g) {
    uint64_t rows;
    char *settings;
    assert_ok(changes_begin(&p->changes, &p->learner.served, &rows, &settings, &err));
    generation_description d = {g, p->changes.version.name, "feedback", .negative_sample_rate = 1};
    json_t *document = description_to_json(&d, settings);
    free(settings);
    return document;
}

static void pair_open(pair *p, void **state, unsigned batches_before) {
    *p = (pair){.number = 1};
    scene_open(&p->learner, scratch_path(state, "learner").text);
    scene_open_empty(&p->replica, scratch_path(state, "replica").text);
    scene_teach(&p->learner, batches_before);
    json_t *document = describe(p, (generation){7, LEAST_BUCKETS});
    const char *text = json_text(document, false, &p->replica.memory, &err);
    json_decref(document);
    while (!p->changes.is_update) {
        assert_ok(changes_take(&p->changes, &p->learner.served, &err));
        p->stored_rows += p->changes.is_update ? 0 : p->changes.view.changed;
    }
    version *v = replica_join(&p->replica.fleet, span_of(text),
                              (first_update){1, p->changes.bytes, 0}, &err);
    assert_ok(v);
    serving_swap(&p->replica.served, v);
}

static void pair_close(pair *p) {
    replica_close(serving_swap(&p->replica.served, NULL));
    scene_close_empty(&p->replica);
    changes_free(&p->changes, p->learner.served.placement.device);
    scene_close(&p->learner);
}

static span next_update(pair *p, unsigned batches) {
    scene_teach(&p->learner, batches);
    assert_ok(changes_take(&p->changes, &p->learner.served, &err));
    return p->changes.bytes;
}

static bool apply(pair *p, span update) {
    return replica_apply(&p->replica.fleet, p->replica.served.current, ++p->number, update, &err);
}

static void assert_replica_equals_learner(pair *p) {
    scene_scores followed = scene_score(&p->replica), learned = scene_score(&p->learner);
    assert_same_scores(followed, learned);
    assert_true(followed.step == learned.step && followed.degraded_ids == 0);
}

TEST(a_replica_that_applies_each_update_scores_as_the_learner) {
    pair p;
    pair_open(&p, state, 0);
    for (unsigned batches = 1; batches <= 3; batches++) {
        assert_ok(apply(&p, next_update(&p, batches)));
        assert_int_equal(p.changes.view.changed, SCENE_ITEMS);
        assert_replica_equals_learner(&p);
    }
    assert_int_equal(next_update(&p, 0).size, 0);
    pair_close(&p);
}

TEST(rows_from_before_the_generation_come_first_and_are_degraded_without_redis) {
    pair p;
    pair_open(&p, state, 2);
    assert_int_equal(p.stored_rows, SCENE_ITEMS);
    assert_int_equal(scene_score(&p.replica).degraded_ids, SCENE_ITEMS);
    assert_int_equal(atomic_load(&p.replica.served.degraded_ids), SCENE_ITEMS);
    assert_ok(apply(&p, next_update(&p, 1)));
    assert_replica_equals_learner(&p);
    pair_close(&p);
}

TEST(an_update_that_is_damaged_or_not_finite_is_refused_whole) {
    pair p;
    pair_open(&p, state, 0);
    span update = next_update(&p, 2);
    char *bytes = (char *)update.data;
    for (size_t at = 0; at < update.size; at += 7) {
        bytes[at] ^= 1;
        assert_fails_with(apply(&p, update), "damaged");
        bytes[at] ^= 1;
    }
    assert_fails_with(apply(&p, (span){bytes, update.size - sizeof(float)}), "damaged");
    *(float *)p.changes.view.row_weights = NAN;
    update_seal(update);
    assert_fails_with(apply(&p, update), "not finite");
    assert_int_equal(scene_score(&p.replica).step, 0);
    pair_close(&p);
}

TEST(a_replica_resumes_from_its_last_commit) {
    pair p;
    pair_open(&p, state, 0);
    served_model *s = &p.replica.served;
    assert_ok(apply(&p, next_update(&p, 2)) && mirror_commit(s->current->replica->mirror, &err));
    replica_close(serving_swap(s, NULL));
    json_t *held = replica_read_file(&p.replica.fleet);
    serving_swap(s, replica_resume(&p.replica.fleet, held, &err));
    json_decref(held);
    assert_ok(s->current);
    assert_int_equal(mirror_update_number(s->current->replica->mirror), 2);
    assert_replica_equals_learner(&p);
    pair_close(&p);
}

TEST(a_load_ends_the_generation) {
    pair p;
    path_buffer saved = scratch_path(state, "saved");
    pair_open(&p, state, 1);
    scene_save(&p.learner, saved.text);
    json_t *report = scene_load(&p.learner, saved.text, CATCH_UP_NEVER, &err);
    assert_ok(report);
    json_decref(report);
    assert_fails_with(changes_take(&p.changes, &p.learner.served, &err), "has been replaced");
    assert_int_equal(err.kind, ERROR_NOT_FOUND);
    pair_close(&p);
}

TEST(a_description_needs_a_power_of_two_of_buckets) {
    pair p;
    pair_open(&p, state, 0);
    generation_description read;
    json_t *sound = describe(&p, (generation){UINT64_MAX, 512}),
           *odd = describe(&p, (generation){1, 300});
    assert_ok(description_from_json(sound, &read, &err));
    assert_true(read.generation.id == UINT64_MAX && read.generation.buckets == 512);
    assert_string_equal(read.settings->json, p.learner.served.current->model->settings->json);
    model_settings_free(read.settings);
    assert_fails_with(description_from_json(odd, &read, &err), "300 is no number of buckets");
    json_decref(sound);
    json_decref(odd);
    pair_close(&p);
}

TEST(a_learner_that_cannot_reach_redis_holds_no_lease_and_takes_no_snapshot) {
    pair p;
    pair_open(&p, state, 1);
    fleet *f = &p.learner.fleet;
    assert_null(stream_place_hooks(f).may_save);
    p.learner.process.redis = p.replica.process.redis;
    f->lease = lease_start(f, &err);
    assert_ok(f->lease);
    assert_string_equal(lease_state(f->lease), "lapsed");
    snapshot_hooks hooks = stream_place_hooks(f);
    assert_false(hooks.may_save(hooks.context));
    scene_teach(&p.learner, 1); /* a lease that has only lapsed refuses no feedback */
    assert_int_equal(scene_learned(&p.learner).step, 2);
    lease_stop(f->lease);
    p.learner.process.redis = NULL;
    pair_close(&p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_replica_that_applies_each_update_scores_as_the_learner),
        scratch_test(rows_from_before_the_generation_come_first_and_are_degraded_without_redis),
        scratch_test(an_update_that_is_damaged_or_not_finite_is_refused_whole),
        scratch_test(a_replica_resumes_from_its_last_commit),
        scratch_test(a_load_ends_the_generation),
        scratch_test(a_description_needs_a_power_of_two_of_buckets),
        scratch_test(a_learner_that_cannot_reach_redis_holds_no_lease_and_takes_no_snapshot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
