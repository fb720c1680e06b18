#include "model/store/mirror.h"

#include "cache/row_cursor.h"
#include "model/store/stored_model.h"

enum { ROWS_AT_ONCE = 2048 };

struct mirror {
    model *model;
    stream *stream;
    row_cursor *cursor;
    transfer rows;
    row_facts no_facts[ROWS_AT_ONCE];
    float *dense; /* pinned: the network's `floats` */
    dense_weights *next;
    model_commit sealed;

    pthread_mutex_t lock; /* held through an update and a seal; guards the rest */
    progress progress;
    uint64_t number, sealed_number;
};

static bool read_number(mirror *m, error *err) {
    transaction t = {0};
    span notes;
    bool ok = transaction_read(&t, row_store_database(m->model->store), err) &&
              stored_model_get_notes(m->model->store, &t, &notes, err);
    if (ok && span_take(&notes, &m->number, sizeof m->number))
        m->sealed_number = m->number;
    transaction_end(&t);
    return ok;
}

mirror *mirror_create(model *served, error *err) {
    mirror *m = memory_zeroed(1, sizeof *m, err);
    if (!m)
        return NULL;
    const backend *device = served->device;
    size_t dense_bytes = served->network->floats * sizeof(float);
    m->model = served;
    m->progress = served->opened_at;
    pthread_mutex_init(&m->lock, NULL);
    m->stream = device->stream_create(device, 1, err);
    m->cursor = m->stream ? row_cursor_create(served->tiers, m->stream, err) : NULL;
    m->dense = m->cursor ? device->allocate_pinned(dense_bytes, err) : NULL;
    if (m->dense && read_number(m, err)) {
        memset(m->dense, 0, dense_bytes);
        return m;
    }
    mirror_destroy(m);
    return NULL;
}

void mirror_destroy(mirror *m) {
    if (!m)
        return;
    const backend *device = m->model->device;
    if (m->stream)
        device->stream_destroy(m->stream);
    row_cursor_destroy(m->cursor);
    transfer_free(&m->rows, device);
    device->release_pinned(m->dense);
    model_commit_drop(&m->sealed);
    pthread_mutex_destroy(&m->lock);
    free(m);
}

static bool stage_dense(mirror *m, const model_update *u, error *err) {
    const network *n = m->model->network;
    m->next = dense_pool_take(&m->model->pool, err);
    if (!m->next)
        return false;
    memcpy(m->dense, u->dense, n->weight_count * sizeof(float));
    memcpy(m->dense + n->floats - n->statistic_floats, u->dense + n->weight_count,
           n->statistic_floats * sizeof(float));
    m->next->step = u->step;
    m->model->device->upload(m->stream, m->next->values, m->dense, n->floats * sizeof(float));
    dense_weights_pack(m->next, m->stream);
    return m->model->device->synchronize(m->stream, err);
}

static void swap_weights(void *context) {
    mirror *m = context;
    dense_weights *replaced = m->model->weights;
    m->model->weights = m->next;
    m->next = replaced;
}

static bool apply_stretch(mirror *m, const model_update *u, uint32_t first, error *err) {
    const backend *device = m->model->device;
    size_t width = row_weight_count(m->model->settings);
    row_update rows = {u->keys + first, (uint32_t)size_min(u->changed - first, ROWS_AT_ONCE),
                       .facts = m->no_facts};
    if (first + rows.count == u->changed) {
        rows.action = (locked_action){swap_weights, m};
        rows.removed = u->keys + u->changed;
        rows.removed_count = u->removed;
    }
    if (!transfer_begin(&m->rows, m->stream, transfer_room(ROWS_AT_ONCE * width), err))
        return false;
    rows.rows = transfer_put(&m->rows, u->row_weights + first * width, rows.count * width);
    transfer_upload(&m->rows, m->stream);
    return device->synchronize(m->stream, err) && row_cursor_update(m->cursor, &rows, err) &&
           device->synchronize(m->stream, err);
}

bool mirror_apply(mirror *m, const model_update *u, uint64_t number, error *err) {
    bool ok = stage_dense(m, u, err);
    pthread_mutex_lock(&m->lock);
    for (uint32_t first = 0; ok && (first == 0 || first < u->changed); first += ROWS_AT_ONCE)
        ok = apply_stretch(m, u, first, err);
    if (ok) {
        m->progress = (progress){.step = u->step, .rows = u->rows};
        m->number = number;
    }
    pthread_mutex_unlock(&m->lock);
    dense_weights_unpin(m->next);
    return ok;
}

uint64_t mirror_update_number(mirror *m) {
    return m->number;
}

bool mirror_needs_commit(mirror *m) {
    return row_tiers_is_filled(m->model->tiers);
}

static bool seal(mirror *m, error *err) {
    row_tiers *tiers = m->model->tiers;
    if (m->number == m->sealed_number && row_tiers_statistics(tiers).buffered == 0)
        return true;
    char *json = strdup(m->model->settings->json);
    uint64_t *notes = malloc(sizeof *notes);
    if (!json || !notes) {
        free(json);
        free(notes);
        return fail(err, ERROR_FAILED, "cannot begin a commit: out of memory");
    }
    m->sealed =
        (model_commit){dense_weights_pin(m->model->weights), m->progress, json,
                       .notes = {memcpy(notes, &m->number, sizeof m->number), sizeof m->number}};
    m->sealed_number = m->number;
    row_tiers_seal(tiers);
    return true;
}

static bool write_sealed(mirror *m, error *err) {
    return !m->sealed.weights || model_write_commit(m->model, &m->sealed, err);
}

/* A commit that failed earlier is still sealed, and has to be written first. */
bool mirror_commit(mirror *m, error *err) {
    if (!write_sealed(m, err))
        return false;
    pthread_mutex_lock(&m->lock);
    bool ok = seal(m, err);
    pthread_mutex_unlock(&m->lock);
    return ok && write_sealed(m, err);
}
