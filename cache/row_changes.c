/* What a cursor writes to the cache: offers of its misses, and updates. */
#include "cache/internal.h"

/* Waiting for the write lock holds up every reader, so most offers only try for it. */
enum { OFFERS_DROPPED_BEFORE_WAITING = 16 };

/* Copies row i of `rows` to the slot of entry i, if it has one, and returns the slots. Find the
 * entries only after all keys were admitted, since a later key can evict an earlier one. */
static const uint32_t *fill_slots(row_cursor *c, uint32_t count, const float *rows) {
    assert(count <= c->entries.capacity);
    row_tiers *tiers = c->tiers;
    mirrored list = transfer_take(&c->destinations, count);
    uint32_t *slots = list.host;
    for (uint32_t i = 0; i < count; i++) {
        cache_entry entry = c->entries.items[i];
        slots[i] = entry.cached && !entry.absent ? entry.slot : NO_ROW;
    }
    transfer_upload(&c->destinations, c->stream);
    row_cursor_copy_slots(c, &(copy_rows_args){.source = rows,
                                               .source_stride = tiers->floats,
                                               .out = tiers->slots,
                                               .out_stride = tiers->floats,
                                               .to = list.device,
                                               .count = count,
                                               .width = tiers->floats});
    return slots;
}

static bool lock_for_offer(row_cursor *c, bool insist) {
    if (insist || c->offers_dropped >= OFFERS_DROPPED_BEFORE_WAITING) {
        pthread_rwlock_wrlock(&c->tiers->lock);
    } else if (pthread_rwlock_trywrlock(&c->tiers->lock) != 0) {
        c->offers_dropped++;
        return false;
    }
    c->offers_dropped = 0;
    return true;
}

/* With no seal since the fetch, every row that has changed since is in the live buffer. */
static bool is_current(const row_cursor *c, size_t number) {
    const miss *m = &c->misses.items[number];
    const buffered_row *row = write_buffer_find(&c->tiers->live, m->row.key);
    if (m->degraded)
        return false;
    if (row && row->removed)
        return !m->row.found;
    return !row || (m->row.found && memcmp(&row->facts, &m->row.facts, sizeof m->row.facts) == 0 &&
                    memcmp((const void *)row->values, (const void *)missed_row(c, number),
                           c->tiers->floats * sizeof(float)) == 0);
}

/* Puts the remote's rows in the live buffer, so that they reach the store and are fetched once. */
static void keep_remote_rows(row_cursor *c) {
    row_tiers *tiers = c->tiers;
    size_t most = size_min(tiers->commit_at, tiers->live.capacity);
    for (size_t i = 0; i < c->misses.count && tiers->live.count < most; i++) {
        const miss *m = &c->misses.items[i];
        if (m->remote && m->row.found && !write_buffer_find(&tiers->live, m->row.key))
            write_buffer_put(&tiers->live, &m->row.key, &m->row.facts, missed_row(c, i), NULL, 1);
    }
}

static void admit_misses(row_cursor *c, uint32_t count) {
    const row_key never_cached = {0, UINT16_MAX};
    cache_index *index = c->tiers->index;
    for (uint32_t i = 0; i < count; i++) {
        c->offered.items[i] = is_current(c, i) ? c->misses.items[i].row.key : never_cached;
        c->offered_facts.items[i] = c->misses.items[i].row.facts;
    }
    /* The products since the fetch have pushed the buckets out of the processor's cache. */
    cache_index_prefetch(index, c->offered.items, count);
    for (uint32_t i = 0; i < count; i++)
        if (!row_key_equal(c->offered.items[i], never_cached))
            cache_index_admit(index, c->offered.items[i], !c->misses.items[i].row.found);
    cache_index_find(index, c->offered.items, count, false, c->entries.items);
    cache_index_set_facts(index, fill_slots(c, count, c->missed_rows.device), count,
                          c->offered_facts.items);
    if (c->asked.count > 0)
        keep_remote_rows(c);
}

void row_cursor_offer(row_cursor *c, bool insist) {
    uint32_t count = (uint32_t)c->misses.count;
    error ignored; /* the cache does as well without the offer */
    if (count > 0 && array_reserve(&c->offered, count, &ignored) &&
        array_reserve(&c->offered_facts, count, &ignored) &&
        transfer_begin(&c->destinations, c->stream, transfer_room(count), &ignored) &&
        lock_for_offer(c, insist)) {
        if (c->tiers->seals == c->seals_at_fetch)
            admit_misses(c, count);
        pthread_rwlock_unlock(&c->tiers->lock);
    }
    c->misses.count = 0;
}

static bool lacks_slot(const row_update *u, cache_entry entry, uint32_t i) {
    return (!entry.cached || entry.absent) && !(u->left_out && u->left_out[i]);
}

/* Fills `entries` for the update's keys. Each search waits for memory with every reader shut
 * out, so what the fetch found is used for as long as it holds. */
static void admit_updated(row_cursor *c, const row_update *u) {
    cache_index *index = c->tiers->index;
    cache_entry *entries = c->entries.items;
    if (!u->as_fetched) {
        c->evictions_at_fetch = cache_index_evictions(index);
        cache_index_find(index, u->keys, u->count, false, entries);
    }
    size_t count = 0;
    for (uint32_t i = 0; i < u->count; i++)
        if (lacks_slot(u, entries[i], i))
            c->offered.items[count++] = u->keys[i];
    cache_index_prefetch(index, c->offered.items, count);
    for (uint32_t i = 0; count > 0 && i < u->count; i++)
        if (lacks_slot(u, entries[i], i))
            entries[i] = cache_index_admit(index, u->keys[i], false);
    if (cache_index_evictions(index) != c->evictions_at_fetch)
        cache_index_find(index, u->keys, u->count, false, entries);
}

bool row_cursor_update(row_cursor *c, const row_update *u, error *err) {
    row_tiers *tiers = c->tiers;
    if (!array_reserve(&c->entries, u->count, err) || !array_reserve(&c->offered, u->count, err) ||
        !transfer_begin(&c->destinations, c->stream, transfer_room(u->count), err))
        return false;
    pthread_rwlock_wrlock(&tiers->lock);
    bool ok =
        write_buffer_reserve(&tiers->live, tiers->live.count + u->count + u->removed_count, err);
    if (ok) {
        write_buffer_put(&tiers->live, u->keys, u->facts, u->rows.host, u->left_out, u->count);
        if (row_log_make_room(tiers, u->count))
            write_buffer_put(&tiers->log.rows, u->keys, u->facts, u->rows.host, u->left_out,
                             u->count);
        admit_updated(c, u);
        for (uint32_t i = 0; i < u->removed_count; i++)
            row_tiers_note_removal(tiers, u->removed[i]);
        cache_index_set_facts(tiers->index, fill_slots(c, u->count, u->rows.device), u->count,
                              u->facts);
        if (u->action.run)
            u->action.run(u->action.context);
    }
    pthread_rwlock_unlock(&tiers->lock);
    return ok;
}
