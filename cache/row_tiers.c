#include "cache/internal.h"

#include "base/memory.h"
#include "cache/pending_rows.h"

enum { LARGEST_BUFFER = 128 << 20 };

/* Rows in a transaction, where a commit has many. Few keep the pages that are used again warm, but
 * each transaction of a lasting file waits for the disk. */
enum { SCRATCH_ROWS_AT_ONCE = 1024, LASTING_ROWS_AT_ONCE = 8192 };

/* Until it is committed, a removal costs each listing that passes it. */
enum { REMOVALS_PASSED_PER_COMMIT = 1 << 20 };

static bool create_cache(row_tiers *tiers, size_t cache_bytes, error *err) {
    size_t row_bytes = tiers->floats * sizeof(float);
    tiers->index = cache_index_create(cache_bytes / (row_bytes + cache_index_slot_bytes()), err);
    if (tiers->index)
        tiers->slots = tiers->device->allocate(cache_index_capacity(tiers->index) * row_bytes, err);
    if (!tiers->slots)
        return fail_at(err, "cannot make a cache of %zu MiB (runtime.cache_size)",
                       cache_bytes >> 20);
    tiers->slot_stream = tiers->device->stream_create(tiers->device, 1, err);
    return tiers->slot_stream != NULL;
}

/* A quarter of each buffer is spare, for the update that crosses `commit_at`. */
static bool create_buffers(row_tiers *tiers, size_t cache_bytes, error *err) {
    size_t rows = size_min(cache_bytes / 4, LARGEST_BUFFER) / write_buffer_row_bytes(tiers->floats);
    tiers->commit_at = size_max(rows - rows / 4, 1);
    tiers->live.floats = tiers->sealed.floats = tiers->floats;
    return write_buffer_reserve(&tiers->live, rows, err) &&
           write_buffer_reserve(&tiers->sealed, rows, err);
}

/* Pending rows go back into the live buffer, which needs no room on the disk. */
static bool recover_pending_rows(row_tiers *tiers, error *err) {
    transaction t = {0};
    bool ok = transaction_read(&t, row_store_database(tiers->store), err) &&
              pending_rows_get(tiers->store, &t, &tiers->live, err);
    transaction_end(&t);
    tiers->has_recovered = tiers->live.count > 0;
    return ok;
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
        recover_pending_rows(tiers, err))
        return tiers;
    row_tiers_destroy(tiers);
    return NULL;
}

void row_tiers_destroy(row_tiers *tiers) {
    if (!tiers)
        return;
    if (tiers->slot_stream)
        tiers->device->stream_destroy(tiers->slot_stream);
    tiers->device->release(tiers->slots);
    cache_index_destroy(tiers->index);
    write_buffer_free(&tiers->live);
    write_buffer_free(&tiers->sealed);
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
        .buffered = tiers->live.count + (tiers->has_sealed ? tiers->sealed.count : 0),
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

/* No commit can change what the store holds for a key that is in neither buffer. */
static bool has_row(row_tiers *tiers, row_key key, bool *found, error *err) {
    pthread_rwlock_rdlock(&tiers->lock);
    const buffered_row *row = row_tiers_buffered(tiers, key);
    *found = row && !row->removed;
    pthread_rwlock_unlock(&tiers->lock);
    if (row)
        return true;
    transaction t = {0};
    bool ok = transaction_read(&t, row_store_database(tiers->store), err) &&
              row_store_has(tiers->store, &t, key, found, err);
    transaction_end(&t);
    return ok;
}

bool row_tiers_remove(row_tiers *tiers, row_key key, bool *found, error *err) {
    if (!has_row(tiers, key, found, err))
        return false;
    if (!*found)
        return true;
    pthread_rwlock_wrlock(&tiers->lock);
    size_t count = tiers->live.count;
    bool ok = write_buffer_reserve(&tiers->live,
                                   count + 1 + (count < tiers->live.capacity ? 0 : count / 4), err);
    if (ok)
        row_tiers_note_removal(tiers, key);
    pthread_rwlock_unlock(&tiers->lock);
    return ok;
}

bool row_tiers_needs_commit(const row_tiers *tiers) {
    return tiers->live.count >= tiers->commit_at || tiers->has_recovered ||
           tiers->removals_passed >= REMOVALS_PASSED_PER_COMMIT;
}

bool row_tiers_is_filled(row_tiers *tiers) {
    pthread_rwlock_rdlock(&tiers->lock);
    bool is_filled = row_tiers_needs_commit(tiers);
    pthread_rwlock_unlock(&tiers->lock);
    return is_filled;
}

void row_tiers_seal(row_tiers *tiers) {
    pthread_rwlock_wrlock(&tiers->lock);
    assert(!tiers->has_sealed && tiers->sealed.count == 0);
    write_buffer empty = tiers->sealed;
    tiers->sealed = tiers->live;
    tiers->live = empty;
    tiers->has_sealed = true;
    tiers->seals++;
    tiers->removals_passed = 0;
    tiers->has_recovered = false;
    pthread_rwlock_unlock(&tiers->lock);
}

/* A scratch file has no crash to survive, and readers find the sealed rows in their buffer. */
static bool goes_by_pending_rows(const row_tiers *tiers) {
    return tiers->sealed.count >= LEAST_ROWS_OF_A_LARGE_COMMIT &&
           !database_is_scratch(row_store_database(tiers->store));
}

bool row_tiers_write_sealed(row_tiers *tiers, transaction *t, error *err) {
    assert(tiers->has_sealed);
    if (goes_by_pending_rows(tiers))
        return pending_rows_put(tiers->store, t, &tiers->sealed, err);
    size_t at_once = database_is_scratch(t->db) ? SCRATCH_ROWS_AT_ONCE : SIZE_MAX;
    return write_buffer_store(&tiers->sealed, tiers->store, t, at_once, err) &&
           pending_rows_remove(tiers->store, t, err);
}

bool row_tiers_settle_sealed(row_tiers *tiers, error *err) {
    assert(tiers->has_sealed);
    if (!goes_by_pending_rows(tiers))
        return true;
    transaction t;
    bool ok = transaction_write(&t, row_store_database(tiers->store), err) &&
              write_buffer_store(&tiers->sealed, tiers->store, &t, LASTING_ROWS_AT_ONCE, err) &&
              pending_rows_remove(tiers->store, &t, err);
    return transaction_finish(&t, ok, err);
}

void row_tiers_thaw(row_tiers *tiers) {
    assert(tiers->has_sealed);
    pthread_mutex_lock(&tiers->listing_lock);
    pthread_rwlock_wrlock(&tiers->lock);
    tiers->has_sealed = false;
    pthread_rwlock_unlock(&tiers->lock);
    pthread_mutex_unlock(&tiers->listing_lock);
    write_buffer_clear(&tiers->sealed);
}
