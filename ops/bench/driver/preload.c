#include "ops/bench/driver/preload.h"

#include "base/memory.h"
#include "cache/row_cursor.h"

enum { KEYS_AT_ONCE = 1024 };

typedef struct {
    model *model;
    stream *stream;
    row_cursor *cursor;
    transfer input;
    listed_row rows[KEYS_AT_ONCE];
    row_key keys[KEYS_AT_ONCE];
    bool found[KEYS_AT_ONCE];
} preloading;

/* A fetch of width 0 copies nothing out, but leaves its misses to be offered. */
static bool offer_rows(preloading *p, uint32_t count, error *err) {
    for (uint32_t i = 0; i < count; i++)
        p->keys[i] = p->rows[i].key;
    row_fetch fetch = {.keys = p->keys, .count = count, .input = &p->input, .found = p->found};
    if (!transfer_begin(&p->input, p->stream, row_cursor_input_room(p->cursor, count), err) ||
        !row_cursor_fetch(p->cursor, &fetch, err) || !p->model->device->synchronize(p->stream, err))
        return false;
    row_cursor_offer(p->cursor, true);
    return p->model->device->synchronize(p->stream, err);
}

static bool offer_all(preloading *p, error *err) {
    size_t count;
    for (row_key from = {0};; from = row_key_next(p->rows[count - 1].key)) {
        if (!row_tiers_list(p->model->tiers, from, p->rows, KEYS_AT_ONCE, &count, err))
            return false;
        if (count == 0)
            return true;
        if (!offer_rows(p, (uint32_t)count, err))
            return false;
    }
}

bool preload_rows(model *m, error *err) {
    preloading *p = memory_zeroed(1, sizeof *p, err);
    if (!p)
        return false;
    p->model = m;
    p->stream = m->device->stream_create(m->device, 1, err);
    p->cursor = p->stream ? row_cursor_create(m->tiers, p->stream, err) : NULL;
    bool ok = p->cursor && offer_all(p, err);
    if (p->stream)
        m->device->stream_destroy(p->stream);
    row_cursor_destroy(p->cursor);
    transfer_free(&p->input, m->device);
    free(p);
    return ok;
}
