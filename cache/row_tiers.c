#include "cache/internal.h"

#include "base/memory.h"
#include "kernels/card.h"

enum { LARGEST_BUFFER = 128 << 20 };

/* Changed rows may pin this share of the cache, and sealed ones as much again. The rest is always
 * there for what requests bring in. */
#define CHANGED_SHARE 0.375
enum { MOST_CHANGED_SLOTS = 4 << 20 };

/* Until it is committed, a removal costs each listing that passes it. */
enum { REMOVALS_PASSED_PER_COMMIT = 1 << 20 };

/* Requests wait for the slot stream, so on a card it is as urgent as they are. */
static bool create_cache(row_tiers *tiers, size_t cache_bytes, error *err) {
    const backend *device = tiers->device;
    tiers->slot_stream = device->card ? device->card->urgent_stream_create(device, err)
                                      : device->stream_create(device, 1, err);
    if (!tiers->slot_stream)
        return false;
    tiers->slot_stride = (uint32_t)round_up(tiers->floats, device->card ? QUAD : 1);
    size_t row_bytes = tiers->slot_stride * sizeof(float);
    size_t copy_bytes = device->card ? sizeof(index_bucket) / INDEX_WAYS : 0;
    tiers->index =
        cache_index_create(cache_bytes / (row_bytes + cache_index_slot_bytes() + copy_bytes), err);
    if (tiers->index)
        tiers->slots = device->allocate(cache_index_capacity(tiers->index) * row_bytes, err);
    if (tiers->slots && (!device->card || card_index_init(&tiers->index_on_card, tiers->index,
                                                          tiers->slot_stream, err)))
        return true;
    return fail_at(err, "cannot make a cache of %zu MiB (runtime.cache_size)", cache_bytes >> 20);
}

/* A list that grew would be copied under the write lock. Only what is used takes memory. */
static bool reserve_changes(changed_rows *changed, size_t slots, size_t rows, error *err) {
    if (!array_reserve(&changed->slots, slots + slots / 4, err))
        return false;
    memory_prefer_huge_pages(changed->slots.items, slots * sizeof *changed->slots.items);
    return write_buffer_reserve(&changed->buffer, rows, err);
}

/* A quarter of each buffer is spare, for the update that crosses `most_buffered`. */
static bool create_buffers(row_tiers *tiers, size_t cache_bytes, error *err) {
    size_t rows = size_min(cache_bytes / 4, LARGEST_BUFFER) / write_buffer_row_bytes(tiers->floats);
    double slots = CHANGED_SHARE * (double)cache_index_capacity(tiers->index);
    tiers->most_slots = size_min((size_t)slots, MOST_CHANGED_SLOTS);
    tiers->most_buffered = size_max(rows - rows / 4, 1);
    tiers->live.buffer.floats = tiers->sealed.buffer.floats = tiers->floats;
    return reserve_changes(&tiers->live, tiers->most_slots, rows, err) &&
           reserve_changes(&tiers->sealed, tiers->most_slots, rows, err);
}

static void changed_rows_free(changed_rows *changed) {
    free(changed->slots.items);
    key_order_free(&changed->slot_order);
    write_buffer_free(&changed->buffer);
}

row_tiers *row_tiers_create(row_store *store, const backend *device, size_t cache_bytes,
                            error *err) {
    row_tiers *tiers = memory_zeroed(1, sizeof *tiers, err);
    if (!tiers)
        return NULL;
    tiers->store = store;
    tiers->device = device;
    tiers->floats = row_store_shape(store).floats;
    pthread_mutex_init(&tiers->slot_stream_lock, NULL);
    pthread_mutex_init(&tiers->listing_lock, NULL);
    rwlock_init_for_writers(&tiers->lock);
    if (create_cache(tiers, cache_bytes, err) && create_buffers(tiers, cache_bytes, err) &&
        slot_reader_init(&tiers->committing, tiers, err) && store_view_renew(store, err))
        return tiers;
    row_tiers_destroy(tiers);
    return NULL;
}

void row_tiers_destroy(row_tiers *tiers) {
    if (!tiers)
        return;
    slot_reader_free(&tiers->committing, tiers->device);
    if (tiers->slot_stream)
        tiers->device->stream_destroy(tiers->slot_stream);
    tiers->device->release(tiers->slots);
    card_index_free(&tiers->index_on_card, tiers->device);
    cache_index_destroy(tiers->index);
    changed_rows_free(&tiers->live);
    changed_rows_free(&tiers->sealed);
    write_buffer_free(&tiers->log.rows);
    pthread_rwlock_destroy(&tiers->lock);
    pthread_mutex_destroy(&tiers->slot_stream_lock);
    pthread_mutex_destroy(&tiers->listing_lock);
    free(tiers);
}

void row_tiers_use_remote(row_tiers *tiers, row_remote remote) {
    tiers->remote = remote;
}

row_statistics row_tiers_statistics(row_tiers *tiers) {
    pthread_rwlock_rdlock(&tiers->lock);
    row_statistics statistics = {
        .cached = cache_index_size(tiers->index),
        .cache_capacity = cache_index_capacity(tiers->index),
        .buffered =
            changed_count(&tiers->live) + (tiers->has_sealed ? changed_count(&tiers->sealed) : 0),
    };
    pthread_rwlock_unlock(&tiers->lock);
    for (int tier = 0; tier < TIER_COUNT; tier++)
        statistics.lookups[tier] = atomic_load(&tiers->lookups[tier]);
    return statistics;
}

bool row_tiers_list_cached(row_tiers *tiers, size_t *position, row_key *keys, size_t most,
                           size_t *count) {
    pthread_rwlock_rdlock(&tiers->lock);
    bool more = cache_index_list(tiers->index, position, keys, most, count);
    pthread_rwlock_unlock(&tiers->lock);
    return more;
}

void row_tiers_copy_slots(row_tiers *tiers, stream *s, const copy_rows_args *copy) {
    const backend *device = tiers->device;
    if (device->shares_host_memory) {
        device->copy_rows(s, copy);
        return;
    }
    pthread_mutex_lock(&tiers->slot_stream_lock);
    device->follow(tiers->slot_stream, s);
    device->copy_rows(tiers->slot_stream, copy);
    device->follow(s, tiers->slot_stream);
    pthread_mutex_unlock(&tiers->slot_stream_lock);
}

/* No commit can change what the store holds for a key that neither the cache nor a buffer has. */
static bool has_row(row_tiers *tiers, row_key key, bool *found, error *err) {
    cache_entry entry;
    pthread_rwlock_rdlock(&tiers->lock);
    cache_index_find(tiers->index, &key, 1, false, &entry);
    const buffered_row *row = row_tiers_buffered(tiers, key);
    *found = entry.cached ? !entry.absent : row && !row->removed;
    pthread_rwlock_unlock(&tiers->lock);
    if (entry.cached || row)
        return true;
    wanted_row wanted = {.key = key};
    store_view *view = store_view_share(tiers->store);
    bool ok = store_view_find(view, &(wanted_row *){&wanted}, 1, err);
    store_view_release(view);
    *found = wanted.found;
    return ok;
}

bool row_tiers_remove(row_tiers *tiers, row_key key, bool *found, error *err) {
    if (!has_row(tiers, key, found, err))
        return false;
    if (!*found)
        return true;
    pthread_rwlock_wrlock(&tiers->lock);
    write_buffer *live = &tiers->live.buffer;
    size_t spare = live->count < live->capacity ? 0 : live->count / 4;
    bool ok = write_buffer_reserve(live, live->count + 1 + spare, err);
    if (ok)
        row_tiers_note_removal(tiers, key);
    pthread_rwlock_unlock(&tiers->lock);
    return ok;
}

bool row_tiers_needs_commit(const row_tiers *tiers) {
    return tiers->live.slots.count >= tiers->most_slots ||
           tiers->live.buffer.count >= tiers->most_buffered ||
           tiers->removals_passed >= REMOVALS_PASSED_PER_COMMIT;
}

bool row_tiers_is_filled(row_tiers *tiers) {
    pthread_rwlock_rdlock(&tiers->lock);
    bool is_filled = row_tiers_needs_commit(tiers);
    pthread_rwlock_unlock(&tiers->lock);
    return is_filled;
}
