#include "daemon/fleet/update.h"

#include <assert.h>
#include <math.h>

_Static_assert(sizeof(update_header) == 48 && sizeof(row_key) == 16, "the format of an update");

static size_t floats_of(const update_header *h) {
    return (size_t)h->changed * h->row_floats + h->dense_floats;
}

static size_t size_of(const update_header *h) {
    return sizeof *h + ((size_t)h->changed + h->removed) * sizeof(row_key) +
           floats_of(h) * sizeof(float);
}

static model_update view_of(const update_header *h) {
    const row_key *keys = (const row_key *)(h + 1);
    const float *weights = (const float *)(keys + h->changed + h->removed);
    return (model_update){h->step,
                          h->rows,
                          keys,
                          h->changed,
                          h->removed,
                          weights,
                          weights + (size_t)h->changed * h->row_floats};
}

float *update_begin(update_header header, const write_buffer *rows, arena *memory, span *bytes,
                    model_update *view, error *err) {
    for (size_t i = 0; i < rows->count; i++)
        header.removed += write_buffer_row(rows, i)->removed;
    header.changed = (uint32_t)rows->count - header.removed;
    update_header *start = arena_allocate(memory, size_of(&header), 1, err);
    if (!start)
        return NULL;
    *start = header;
    *bytes = (span){(const char *)start, size_of(&header)};
    *view = view_of(start);
    row_key *changed = (row_key *)view->keys, *removed = changed + header.changed;
    float *weights = (float *)view->row_weights;
    for (size_t i = 0; i < rows->count; i++) {
        const buffered_row *row = write_buffer_row(rows, i);
        row_key *key = row->removed ? removed++ : changed++;
        key->id = row->id;
        key->table = row->table;
        if (!row->removed)
            weights = mempcpy(weights, row->values, header.row_floats * sizeof(float));
    }
    return weights;
}

static uint64_t checksum_of(span bytes) {
    return hash_bytes(bytes.data + sizeof(uint64_t), bytes.size - sizeof(uint64_t));
}

void update_seal(span bytes) {
    assert(bytes.size == size_of((const update_header *)bytes.data));
    ((update_header *)bytes.data)->checksum = checksum_of(bytes);
}

static bool check_content(const model_update *u, size_t floats, size_t tables, error *err) {
    bool sound = true;
    for (size_t i = 0; i < (size_t)u->changed + u->removed; i++)
        sound &= u->keys[i].table < tables;
    for (size_t i = 0; i < floats; i++)
        sound &= isfinite(u->row_weights[i]) != 0;
    return sound || fail(err, ERROR_INVALID, "it has a weight that is not finite, or a stray row");
}

bool update_read(span bytes, const model *m, model_update *view, uint64_t *changed_at, error *err) {
    assert((uintptr_t)bytes.data % _Alignof(update_header) == 0);
    const update_header *h = (const update_header *)bytes.data;
    if (bytes.size < sizeof *h || h->checksum != checksum_of(bytes))
        return fail(err, ERROR_INVALID, "it is damaged");
    if (h->row_floats != row_weight_count(m->settings) ||
        h->dense_floats != served_dense_floats(m->network) || bytes.size != size_of(h))
        return fail(err, ERROR_INVALID, "it does not fit the model");
    *view = view_of(h);
    *changed_at = h->changed_at;
    return check_content(view, floats_of(h), m->settings->tables.count, err);
}
