#include "model/store/stored_model.h"

#include "base/memory.h"
#include "model/network/initial_values.h"
#include "model/network/optimizer.h"
#include "model/network/wiring.h"

#include <assert.h>

static size_t stepped_tensors(const network *n) {
    return (size_t)n->parameter_count * optimized_parts(n->settings->train.optimizer.type, true);
}

size_t dense_tensor_count(const network *n) {
    return stepped_tensors(n) + n->statistic_count;
}

dense_tensor dense_tensor_at(const network *n, size_t index) {
    assert(index < dense_tensor_count(n));
    optimizer_kind optimizer = n->settings->train.optimizer.type;
    bool is_statistic = index >= stepped_tensors(n);
    uint32_t part = is_statistic ? 0 : (uint32_t)(index / n->parameter_count);
    const parameter *p = is_statistic ? &n->statistics[index - stepped_tensors(n)]
                                      : &n->parameters[index % n->parameter_count];
    bool is_lead = part > network_slots(n), is_slot = part > 0 && !is_lead;
    const char *suffix = is_slot ? optimizer_slot_name(optimizer, part - 1) : "lead";
    dense_tensor t = {.parameter = p,
                      .offset = part * n->weight_count + p->offset,
                      .never_negative = is_slot ? optimizer_slot_is_square(optimizer, part - 1)
                                                : p->never_negative,
                      .is_lead = is_lead};
    memcpy(t.name, part > 0 ? name_within(p->name, suffix).text : p->name, sizeof t.name);
    return t;
}

row_shape stored_model_row_shape(const model_settings *settings) {
    uint32_t parts = 1 + optimizer_slots(settings->train.embedding_optimizer.type);
    return (row_shape){(uint32_t)settings->tables.count, row_weight_count(settings) * parts};
}

row_shape stored_model_partial_shape(const model_settings *settings) {
    return (row_shape){(uint32_t)settings->tables.count, row_weight_count(settings)};
}

static bool put_untrained(row_store *store, const network *n, error *err) {
    float *values = memory_zeroed(n->floats, sizeof(float), err);
    if (!values)
        return false;
    initial_dense(n, values);
    transaction t;
    bool ok = transaction_write(&t, row_store_database(store), err) &&
              stored_model_put_dense(store, &t, n, values, err) &&
              stored_model_put_header(store, &t, n->settings->json,
                                      &(progress){.pace.averaging.began_untrained = true}, err);
    free(values);
    return transaction_finish(&t, ok, err);
}

static row_store *create_untrained(const char *path, const model_settings *settings,
                                   row_shape shape, error *err) {
    network *n = network_create(settings, err);
    row_store *store = n ? row_store_create(path, shape, err) : NULL;
    bool ok = store && put_untrained(store, n, err);
    network_destroy(n);
    if (ok)
        return store;
    row_store_close(store);
    return NULL;
}

row_store *stored_model_create_untrained(const char *path, const model_settings *settings,
                                         error *err) {
    return create_untrained(path, settings, stored_model_row_shape(settings), err);
}

row_store *stored_model_create_partial(const char *path, const model_settings *settings,
                                       error *err) {
    return create_untrained(path, settings, stored_model_partial_shape(settings), err);
}

bool stored_model_put_header(const row_store *store, transaction *t, const char *settings_json,
                             const progress *p, error *err) {
    arena memory = {0};
    json_t *document = progress_to_json(p);
    const char *text = json_text(document, false, &memory, err);
    bool ok = text && row_store_put_blob(store, t, "progress", span_of(text), err) &&
              row_store_put_blob(store, t, "settings", span_of(settings_json), err);
    json_decref(document);
    arena_free(&memory);
    return ok;
}

model_settings *stored_model_get_header(const row_store *store, transaction *t, progress *p,
                                        error *err) {
    const char *path = database_path(row_store_database(store));
    span settings, text;
    if (!row_store_get_blob(store, t, "settings", &settings, err) ||
        !row_store_get_blob(store, t, "progress", &text, err))
        return NULL;
    json_t *document = json_parse(text, err);
    bool ok = (document && progress_from_json(document, p, err)) || fail_at(err, "%s", path);
    json_decref(document);
    return ok ? model_settings_parse(settings, path, err) : NULL;
}

bool stored_model_put_dense(const row_store *store, transaction *t, const network *n,
                            const float *values, error *err) {
    for (size_t i = 0; i < dense_tensor_count(n); i++) {
        dense_tensor d = dense_tensor_at(n, i);
        if (!row_store_put_blob(store, t, d.name, dense_tensor_bytes(&d, values), err))
            return false;
    }
    return true;
}

bool stored_model_get_dense(const row_store *store, transaction *t, const network *n, float *values,
                            error *err) {
    for (size_t i = 0; i < dense_tensor_count(n); i++) {
        dense_tensor d = dense_tensor_at(n, i);
        span blob;
        size_t size = dense_tensor_bytes(&d, values).size;
        if (!(d.is_lead ? row_store_find_blob : row_store_get_blob)(store, t, d.name, &blob, err))
            return false;
        if (!blob.data) {
            memset(values + d.offset, 0, size);
            continue;
        }
        if (blob.size != size)
            return fail_damaged(err, "%s is damaged: %s has the wrong size",
                                database_path(row_store_database(store)), d.name);
        memcpy(values + d.offset, blob.data, blob.size);
    }
    return true;
}

bool stored_model_put_notes(const row_store *store, transaction *t, span notes, error *err) {
    return row_store_put_blob(store, t, "notes", notes, err);
}

bool stored_model_get_notes(const row_store *store, transaction *t, span *notes, error *err) {
    return row_store_find_blob(store, t, "notes", notes, err);
}
