#include "model/store/model.h"

#include "base/log.h"
#include "base/memory.h"
#include "cache/run_merge.h"
#include "model/store/stored_model.h"

#include <assert.h>

static size_t dense_bytes(const model *m) {
    return m->network->floats * sizeof(float);
}

static bool load_dense(model *m, transaction *t, error *err) {
    m->storing = m->device->stream_create(m->device, 1, err);
    m->dense_on_host = m->storing ? m->device->allocate_pinned(dense_bytes(m), err) : NULL;
    m->weights = m->dense_on_host ? dense_pool_take(&m->pool, err) : NULL;
    if (!m->weights || !stored_model_get_dense(m->store, t, m->network, m->dense_on_host, err))
        return false;
    m->weights->step = m->opened_at.step;
    m->device->upload(m->storing, m->weights->values, m->dense_on_host, dense_bytes(m));
    dense_weights_pack(m->weights, m->storing);
    return (!m->device->card || fixed_weights_init(&m->for_graphs, &m->pool, m->storing, err)) &&
           m->device->synchronize(m->storing, err);
}

static precision_kind precision_on(const backend *device, precision_kind wanted) {
    if (wanted != PRECISION_INT8 || device->multiplies_int8)
        return wanted;
    log_warning("runtime.precision is int8, which is for CPUs; %s scores in bf16", device->name);
    return PRECISION_BF16;
}

static bool load(model *m, transaction *t, model_options options, const row_remote *rest,
                 error *err) {
    m->settings = stored_model_get_header(m->store, t, &m->opened_at, err);
    m->network = m->settings ? network_create(m->settings, err) : NULL;
    if (!m->network)
        return false;
    dense_pool_init(&m->pool, m->network, m->device, precision_on(m->device, options.precision));
    row_shape wanted = (rest ? stored_model_partial_shape : stored_model_row_shape)(m->settings);
    row_shape held = row_store_shape(m->store);
    if (wanted.tables != held.tables || wanted.floats != held.floats)
        return fail_damaged(err, "%s is damaged: its rows do not fit its settings",
                            database_path(row_store_database(m->store)));
    m->tiers = row_tiers_create(m->store, m->device, options.cache_bytes, err);
    if (m->tiers && rest)
        row_tiers_use_remote(m->tiers, *rest);
    return m->tiers && load_dense(m, t, err);
}

model *model_open(row_store *store, model_options options, error *err) {
    return model_open_partial(store, options, NULL, err);
}

model *model_open_partial(row_store *store, model_options options, const row_remote *rest,
                          error *err) {
    model *m = store ? memory_zeroed(1, sizeof *m, err) : NULL;
    if (!m) {
        row_store_close(store);
        return NULL;
    }
    m->store = store;
    m->device = options.device;
    transaction t = {0};
    bool ok =
        transaction_read(&t, row_store_database(store), err) && load(m, &t, options, rest, err);
    transaction_end(&t);
    if (ok)
        return m;
    model_close(m);
    return NULL;
}

void model_close(model *m) {
    if (!m)
        return;
    if (m->storing)
        m->device->stream_destroy(m->storing);
    m->device->release_pinned(m->dense_on_host);
    row_tiers_destroy(m->tiers);
    dense_weights_unpin(m->weights);
    fixed_weights_free(&m->for_graphs);
    if (m->network)
        dense_pool_destroy(&m->pool);
    network_destroy(m->network);
    model_settings_free(m->settings);
    row_store_close(m->store);
    free(m);
}

static bool write_all(model *m, const model_commit *commit, error *err) {
    transaction t;
    bool ok =
        row_tiers_write_sealed(m->tiers, &t, err) &&
        sightings_put(m->store, &t, commit->sightings, err) &&
        stored_model_put_dense(m->store, &t, m->network, m->dense_on_host, err) &&
        stored_model_put_header(m->store, &t, commit->settings_json, &commit->progress, err) &&
        (!commit->notes.data || stored_model_put_notes(m->store, &t, commit->notes, err));
    return transaction_finish(&t, ok, err);
}

bool model_write_commit(model *m, model_commit *commit, error *err) {
    assert(commit->weights && commit->settings_json);
    m->device->download(m->storing, m->dense_on_host, commit->weights->values, dense_bytes(m));
    if (!m->device->synchronize(m->storing, err) || !write_all(m, commit, err) ||
        !row_tiers_end_commit(m->tiers, err))
        return false;
    model_commit_drop(commit);
    return true;
}

bool model_merge_some(model *m) {
    bool more;
    error err;
    if (!run_merge_some(m->store, &more, &err))
        log_warning("cannot merge the store's runs for now: %s", err.message);
    return more;
}

void model_merge_all(model *m) {
    while (model_merge_some(m))
        continue;
}

void model_commit_drop(model_commit *commit) {
    dense_weights_unpin(commit->weights);
    free(commit->settings_json);
    free((char *)commit->notes.data);
    free(commit->sightings.items);
    *commit = (model_commit){.progress = commit->progress};
}
