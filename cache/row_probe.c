#include "cache/row_probe.h"

#include "cache/internal.h"

card_cache row_probe_cache(const row_tiers *tiers) {
    return (card_cache){tiers->index_on_card.buckets, tiers->slots, tiers->slot_stride};
}

const index_bucket *row_probe_buckets(const row_cursor *c) {
    return c->tiers->index_on_card.buckets;
}

bool row_probe_prepare(row_cursor *c, size_t most_ids, error *err) {
    enum { MISSED_ROWS_BUDGET = 8 << 20 };
    size_t count = size_min(most_ids, MISSED_ROWS_BUDGET / (c->tiers->floats * sizeof(float)));
    return row_fetch_reserve(c, (uint32_t)count, err) &&
           transfer_begin(&c->destinations, c->stream, transfer_room(most_ids), err);
}

/* Rows that another cursor has put in slots may still be on their way there. */
static void follow_slot_writes(row_cursor *c) {
    row_tiers *tiers = c->tiers;
    if (c->slot_writes_followed == tiers->slot_writes)
        return;
    pthread_mutex_lock(&tiers->slot_stream_lock);
    tiers->device->follow(c->stream, tiers->slot_stream);
    pthread_mutex_unlock(&tiers->slot_stream_lock);
    c->slot_writes_followed = tiers->slot_writes;
}

bool row_probe_begin(row_cursor *c, index_shape *shape, error *err) {
    row_tiers *tiers = c->tiers;
    pthread_rwlock_rdlock(&tiers->lock);
    *shape = cache_index_shape(tiers->index);
    follow_slot_writes(c);
    return card_index_catch_up(&tiers->index_on_card, tiers->index, c->stream, err);
}

/* An emptier cache hardly ever evicts. */
bool row_probe_wants_uses(const row_cursor *c) {
    return 2 * cache_index_size(c->tiers->index) >= cache_index_capacity(c->tiers->index);
}

void row_probe_note_uses(row_cursor *c, const row_key *keys, size_t count) {
    cache_entry entries[256];
    for (size_t first = 0; first < count; first += COUNT_OF(entries))
        cache_index_find(c->tiers->index, keys + first, size_min(count - first, COUNT_OF(entries)),
                         true, entries);
}

/* The host's index still has a say: it knows the keys that have no row. */
bool row_probe_end(row_cursor *c, probe_misses *misses, error *err) {
    row_fetch fetch = {misses->keys, misses->count, .found = misses->found};
    unsettled_misses left = {0};
    bool ok = row_fetch_reserve(c, fetch.count, err);
    if (ok)
        left = row_fetch_search_memory(c, &fetch, misses->rows);
    pthread_rwlock_unlock(&c->tiers->lock);
    atomic_fetch_add_explicit(&c->tiers->lookups[TIER_CACHE], misses->hits, memory_order_relaxed);
    if (!ok || !row_fetch_settle_misses(c, &fetch, left, err))
        return false;
    for (uint32_t i = 0; i < misses->count; i++)
        assert(misses->rows[i] == NO_ROW);
    for (uint32_t i = 0; i < c->misses.count; i++)
        if (c->misses.items[i].row.found)
            misses->rows[c->misses.items[i].position] = i;
    misses->values = c->missed_rows.device;
    return true;
}

void row_probe_end_before_fetch(row_cursor *c) {
    c->departures_at_probe = cache_index_departures(c->tiers->index);
    pthread_rwlock_unlock(&c->tiers->lock);
}
