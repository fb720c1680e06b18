#include "model/model.h"

#include "kernels/buffers.h"
#include "model/stored_model.h"

/* A stream and a host-side copy of the dense weights, for one crossing. */
typedef struct {
    stream *stream;
    float *values;
    size_t bytes;
} dense_copy;

static bool dense_copy_begin(dense_copy *copy, const model *m, error *err) {
    copy->bytes = m->pool.floats * sizeof(float);
    copy->stream = m->device->stream_create(m->device, 1, err);
    copy->values = copy->stream ? m->device->allocate_pinned(copy->bytes, err) : NULL;
    return copy->values != NULL;
}

static void dense_copy_end(dense_copy *copy, const model *m) {
    if (copy->stream)
        m->device->stream_destroy(copy->stream);
    m->device->release_pinned(copy->values);
}

static bool load_dense(model *m, transaction *t, error *err) {
    m->weights = dense_pool_take(&m->pool, err);
    dense_copy copy = {0};
    bool ok = m->weights && dense_copy_begin(&copy, m, err) &&
              stored_model_get_dense(m->store, t, &m->network, m->settings, copy.values, err);
    if (ok) {
        m->weights->step = m->opened_at.step;
        m->device->upload(copy.stream, m->weights->values, copy.values, copy.bytes);
        dense_weights_pack(m->weights, copy.stream);
        ok = m->device->synchronize(copy.stream, err);
    }
    dense_copy_end(&copy, m);
    return ok;
}

static bool load(model *m, transaction *t, size_t cache_bytes, error *err) {
    m->settings = stored_model_get_header(m->store, t, &m->opened_at, err);
    if (!m->settings)
        return false;
    network_build(&m->network, m->settings);
    dense_pool_init(&m->pool, &m->network, m->settings->train.optimizer.type, m->device);
    row_shape wanted = stored_model_row_shape(m->settings), held = row_store_shape(m->store);
    if (wanted.tables != held.tables || wanted.floats != held.floats)
        return fail(err, ERROR_FAILED, "%s is damaged: its rows do not fit its settings",
                    database_path(row_store_database(m->store)));
    m->tiers = row_tiers_create(m->store, m->device, cache_bytes, err);
    return m->tiers && load_dense(m, t, err);
}

model *model_open(row_store *store, const backend *device, size_t cache_bytes, error *err) {
    model *m = store ? memory_zeroed(1, sizeof *m, err) : NULL;
    if (!m) {
        row_store_close(store);
        return NULL;
    }
    m->store = store;
    m->device = device;
    transaction t = {0};
    bool ok = transaction_read(&t, row_store_database(store), err) && load(m, &t, cache_bytes, err);
    transaction_end(&t);
    if (ok)
        return m;
    model_close(m);
    return NULL;
}

void model_close(model *m) {
    if (!m)
        return;
    row_tiers_destroy(m->tiers);
    dense_weights_unpin(m->weights);
    if (m->settings)
        dense_pool_destroy(&m->pool);
    model_settings_free(m->settings);
    row_store_close(m->store);
    free(m);
}

static bool write_all(model *m, const model_commit *commit, const float *dense, error *err) {
    transaction t;
    bool ok = transaction_write(&t, row_store_database(m->store), err) &&
              row_tiers_write_frozen(m->tiers, &t, err) &&
              stored_model_put_dense(m->store, &t, &m->network, m->settings, dense, err) &&
              stored_model_put_header(m->store, &t, commit->settings_json, &commit->progress, err);
    return transaction_finish(&t, ok, err);
}

bool model_write_commit(model *m, model_commit *commit, error *err) {
    dense_copy copy;
    bool ok = dense_copy_begin(&copy, m, err);
    if (ok) {
        m->device->download(copy.stream, copy.values, commit->weights->values, copy.bytes);
        ok = m->device->synchronize(copy.stream, err) && write_all(m, commit, copy.values, err);
    }
    dense_copy_end(&copy, m);
    if (!ok)
        return false;
    row_tiers_thaw(m->tiers);
    model_commit_drop(commit);
    return true;
}

void model_commit_drop(model_commit *commit) {
    dense_weights_unpin(commit->weights);
    free(commit->settings_json);
    commit->weights = NULL;
    commit->settings_json = NULL;
}
