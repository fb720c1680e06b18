#include "cache/cache_filler.h"

#include "base/threads/priority.h"
#include "cache/internal.h"

struct cache_filler {
    const backend *device;
    stream *stream;
    row_cursor *cursor;
    transfer input;
    bool found[MOST_KEYS_TO_FILL];
};

cache_filler *cache_filler_create(row_tiers *tiers, error *err) {
    cache_filler *f = memory_zeroed(1, sizeof *f, err);
    if (!f)
        return NULL;
    f->device = tiers->device;
    f->stream = f->device->stream_create(f->device, 1, err);
    f->cursor = f->stream ? row_cursor_create(tiers, f->stream, err) : NULL;
    if (f->cursor)
        return f;
    cache_filler_destroy(f);
    return NULL;
}

void cache_filler_destroy(cache_filler *f) {
    if (!f)
        return;
    if (f->stream)
        f->device->stream_destroy(f->stream);
    row_cursor_destroy(f->cursor);
    transfer_free(&f->input, f->device);
    free(f);
}

/* A fetch of width 0 copies nothing out, but leaves its misses to be offered. */
bool cache_filler_offer(cache_filler *f, const row_key *keys, size_t count, error *err) {
    assert(count <= MOST_KEYS_TO_FILL);
    row_fetch fetch = {keys, (uint32_t)count, &f->input, .found = f->found, .patient = true};
    if (count == 0)
        return true;
    priority_give_way();
    if (!transfer_begin(&f->input, f->stream, transfer_room(fetch.count), err) ||
        !row_cursor_fetch(f->cursor, &fetch, err) || !f->device->synchronize(f->stream, err))
        return false;
    row_cursor_offer(f->cursor, true);
    return f->device->synchronize(f->stream, err);
}
