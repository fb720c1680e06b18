#include "tests/unit/model/fixture.h"

#include "cache/store_walk.h"
#include "model/store/stored_model.h"
#include "tests/unit/kernels/backends.h"

const char SMALL_MODEL[] = "features:\n"
                           "  - {name: x, type: number, transform: none}\n"
                           "  - {name: user, type: id}\n"
                           "  - {name: item, type: id}\n"
                           "  - {name: tags, type: ids, pooling: mean}\n"
                           "model: {dim: 4, hidden: [8]}\n"
                           "train: {batch_size: 8}\n";

model_settings *new_settings(const char *yaml) {
    error err;
    model_settings *settings = model_settings_of_config(span_of(yaml), "test.yaml", &err);
    assert_ok(settings);
    return settings;
}

static model *untrained(const char *yaml, const char *path, model_options options) {
    error err;
    model_settings *settings = new_settings(yaml);
    model *m = model_open(stored_model_create_untrained(path, settings, &err), options, &err);
    assert_ok(m);
    model_settings_free(settings);
    return m;
}

model *model_on(const backend *device, const char *yaml, const char *path, size_t cache_bytes) {
    return untrained(yaml, path, (model_options){device, cache_bytes, PRECISION_FP32});
}

model *new_model(const char *yaml, const char *path, size_t cache_bytes) {
    return model_on(backend_under_test(), yaml, path, cache_bytes);
}

model *new_model_in(precision_kind precision, const char *yaml) {
    return untrained(yaml, NULL, (model_options){backend_under_test(), ROOMY, precision});
}

model *open_model(const char *path, size_t cache_bytes) {
    error err;
    model *m = model_open(row_store_open(path, &err),
                          (model_options){backend_under_test(), cache_bytes, PRECISION_FP32}, &err);
    assert_ok(m);
    return m;
}

trainer *new_trainer(model *m) {
    error err;
    trainer *t = trainer_create(m, 1, &err);
    assert_ok(t);
    return t;
}

scorer *new_scorer(model *m) {
    error err;
    scorer *s = scorer_create(m, 1, &err);
    assert_ok(s);
    return s;
}

void add_example(batch *b, float label, float number, const uint64_t *ids, uint32_t count) {
    error err;
    assert_ok(batch_reserve(b, 1, b->fields * count, &err));
    for (uint32_t i = 0; i < b->numbers_per_example; i++)
        b->numbers.items[b->count * b->numbers_per_example + i] = number;
    uint32_t *offsets = b->offsets.items + b->count * b->fields;
    for (uint32_t table = 0; table < b->fields; table++) {
        offsets[table + 1] = offsets[table] + count;
        for (uint32_t i = 0; i < count; i++)
            b->ids.items[offsets[table] + i] = ids[i];
    }
    b->labels.items[b->count] = label;
    b->weights.items[b->count++] = 1.0f;
}

batch made_up_batch(const model *m, uint64_t seed, uint32_t count, uint64_t ids_below) {
    batch b = batch_empty(m->settings);
    for (uint32_t example = 0; example < count; example++) {
        uint64_t own = hash_at(seed, example);
        uint64_t ids[] = {hash_at(own, 0) % ids_below, hash_at(own, 1) % ids_below};
        add_example(&b, (float)(ids[0] % 2), hash_uniform(own, 2), ids, (example + 1) % 3);
    }
    return b;
}

void learn(trainer *t, const batch *b) {
    error err;
    step_result result;
    assert_ok(trainer_step(t, b, 0, &result, &err));
    assert_true(result.is_finite);
}

void learn_made_up(trainer *t, const model *m, uint64_t seed, uint32_t count, uint64_t ids_below) {
    batch b = made_up_batch(m, seed, count, ids_below);
    learn(t, &b);
    batch_free(&b);
}

batch batch_of_ids(const model *m, uint64_t first, uint32_t count) {
    error err;
    batch b = batch_empty(m->settings);
    uint64_t *ids = memory_zeroed(count, sizeof *ids, &err);
    assert_ok(ids);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = first + i;
    add_example(&b, (float)(first % 2), 0, ids, count);
    free(ids);
    return b;
}

void learn_ids(trainer *t, const model *m, uint64_t first, uint32_t count, uint32_t time) {
    error err;
    step_result result;
    batch b = batch_of_ids(m, first, count);
    assert_ok(trainer_step(t, &b, time, &result, &err));
    assert_true(result.is_finite);
    batch_free(&b);
}

uint32_t unknown_among(model *m, uint64_t first, uint32_t count) {
    scorer *s = new_scorer(m);
    batch b = batch_of_ids(m, first, count);
    score(s, &b);
    uint32_t unknown = scorer_absent_ids(s).unknown;
    scorer_destroy(s);
    batch_free(&b);
    return unknown;
}

scoring score(scorer *s, const batch *b) {
    error err;
    scoring result;
    assert_ok(scorer_score(s, b, &result, &err));
    scorer_offer(s);
    return result;
}

typedef struct {
    uint64_t hash;
    size_t row_bytes;
} fingerprint;

static void add_bytes(fingerprint *f, const void *data, size_t size) {
    f->hash = hash_at(f->hash, hash_bytes(data, size));
}

static bool add_row(void *context, uint64_t id, row_facts facts, const float *values, error *err) {
    (void)err;
    fingerprint *f = context;
    add_bytes(f, &id, sizeof id);
    add_bytes(f, &facts, sizeof facts);
    add_bytes(f, values, f->row_bytes);
    return true;
}

uint64_t commit_and_fingerprint(trainer *t, const model *m) {
    error err;
    row_shape shape = row_store_shape(m->store);
    fingerprint f = {trainer_progress(t)->step, shape.floats * sizeof(float)};
    assert_ok(trainer_commit(t, &err));
    store_view *view = store_view_open(m->store, &err);
    assert_ok(view);
    for (uint32_t table = 0; table < shape.tables; table++)
        assert_ok(store_view_visit(view, table, add_row, &f, &err));
    float *dense = memory_zeroed(m->network->floats, sizeof(float), &err);
    assert_ok(dense);
    assert_ok(stored_model_get_dense(m->store, &view->reading, m->network, dense, &err));
    add_bytes(&f, dense, m->network->floats * sizeof(float));
    free(dense);
    store_view_release(view);
    return f.hash;
}

row_facts commit_and_read_row(trainer *t, const model *m, row_key key, float *values) {
    error err;
    wanted_row row = {.key = key};
    row.values = values;
    assert_ok(trainer_commit(t, &err));
    store_view *view = store_view_open(m->store, &err);
    assert_ok(view && store_view_find(view, &(wanted_row *){&row}, 1, &err));
    store_view_release(view);
    assert_true(row.found);
    return row.facts;
}
