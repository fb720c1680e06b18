#include "daemon/fleet/changes.h"

#include "cache/row_log.h"

enum { LOG_BYTES = 256 << 20, STRETCH_BYTES = 16 << 20 };

bool changes_begin(change_source *c, served_model *s, uint64_t *rows, char **settings, error *err) {
    version *v = serving_acquire(s);
    write_buffer_free(&c->rows);
    c->rows = (write_buffer){0};
    c->version = v->record;
    c->next_stored = (row_key){0};
    c->has_read_stored = c->is_update = false;
    c->bytes = (span){0};
    c->row_floats = row_weight_count(v->model->settings);
    row_log_start(v->model->tiers, LOG_BYTES);
    bool ok = learning_commit(v->learning, err);
    *rows = learning_report(v->learning).learned.rows;
    *settings = ok ? strdup(v->model->settings->json) : NULL;
    serving_release(s, v);
    return ok && (*settings || fail(err, ERROR_FAILED, "out of memory"));
}

typedef struct {
    model *model;
    dense_weights *weights;
} pinning;

static void pin_weights(void *context) {
    pinning *p = context;
    p->weights = dense_weights_pin(p->model->weights);
}

static bool download_dense(change_source *c, const pinning *p, float *out, error *err) {
    const backend *device = p->model->device;
    const network *n = p->model->network;
    size_t floats = served_dense_floats(n);
    if (floats > c->pinned_floats) {
        device->release_pinned(c->pinned);
        c->pinned = device->allocate_pinned(floats * sizeof(float), err);
        c->pinned_floats = c->pinned ? floats : 0;
    }
    if (c->pinned && !c->stream)
        c->stream = device->stream_create(device, 1, err);
    if (!c->pinned || !c->stream)
        return false;
    const float *values = p->weights->values;
    device->download(c->stream, c->pinned, values, n->weight_count * sizeof(float));
    if (n->statistic_floats > 0)
        device->download(c->stream, c->pinned + n->weight_count,
                         values + n->floats - n->statistic_floats,
                         n->statistic_floats * sizeof(float));
    if (!device->synchronize(c->stream, err))
        return false;
    memcpy(out, c->pinned, floats * sizeof(float));
    return true;
}

static bool take_stretch(change_source *c, row_tiers *tiers, error *err) {
    size_t most = c->rows.count + STRETCH_BYTES / write_buffer_row_bytes(c->rows.floats);
    while (!c->has_read_stored && c->rows.count < most)
        if (!row_log_read_stored(tiers, &c->next_stored, &c->rows, &c->has_read_stored, err))
            return false;
    return update_begin((update_header){.row_floats = c->row_floats}, &c->rows, &c->memory,
                        &c->bytes, &c->view, err);
}

static bool take_update(change_source *c, version *v, const pinning *p, uint64_t since,
                        error *err) {
    update_header header = {.step = p->weights->step,
                            .rows = learning_report(v->learning).learned.rows,
                            .changed_at = since,
                            .row_floats = c->row_floats,
                            .dense_floats = (uint32_t)served_dense_floats(v->model->network)};
    if (c->is_update && c->rows.count == 0 && header.step == c->last.step &&
        header.rows == c->last.rows)
        return true;
    float *dense = update_begin(header, &c->rows, &c->memory, &c->bytes, &c->view, err);
    if (!dense || !download_dense(c, p, dense, err))
        return false;
    update_seal(c->bytes);
    c->is_update = true;
    c->last = header;
    return true;
}

static bool take_from(change_source *c, version *v, error *err) {
    pinning p = {.model = v->model};
    uint64_t since;
    if (strcmp(v->record.name, c->version.name) != 0)
        return fail(err, ERROR_NOT_FOUND, "%s has been replaced", c->version.name);
    if (!row_log_take(v->model->tiers, &c->rows, &since, (locked_action){pin_weights, &p}))
        return fail(err, ERROR_NOT_FOUND, "too many rows changed while Redis took none");
    bool ok = c->has_read_stored ? take_update(c, v, &p, since, err)
                                 : take_stretch(c, v->model->tiers, err);
    dense_weights_unpin(p.weights);
    write_buffer_clear(&c->rows);
    return ok;
}

bool changes_take(change_source *c, served_model *s, error *err) {
    arena_reset(&c->memory);
    c->bytes = (span){0};
    version *v = serving_acquire(s);
    bool ok = take_from(c, v, err);
    serving_release(s, v);
    return ok;
}

void changes_free(change_source *c, const backend *device) {
    if (c->stream)
        device->stream_destroy(c->stream);
    device->release_pinned(c->pinned);
    write_buffer_free(&c->rows);
    arena_free(&c->memory);
}
