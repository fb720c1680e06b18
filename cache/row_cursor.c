#include "cache/row_cursor.h"

#include "cache/row_tiers_internal.h"

/* Waiting for the write lock holds up every reader, so most offers only try for it. */
enum { OFFERS_DROPPED_BEFORE_WAITING = 16 };

/* A key that the cache lacked. Miss i's row is row i of `missed_rows`. */
typedef struct {
    row_key key;
    uint32_t position; /* among the fetch's keys */
    bool found, buffered;
    row_facts facts;
} miss;

struct row_cursor {
    row_tiers *tiers;
    stream *stream;
    transaction snapshot;
    ARRAY(cache_entry) entries;
    ARRAY(miss) misses;
    ARRAY(row_key) offered;
    mirrored missed_rows;
    uint64_t freezes_at_fetch;
    unsigned offers_dropped;
    transfer destinations; /* the slots that an offer or an update writes */
};

row_cursor *row_cursor_create(row_tiers *tiers, stream *s, error *err) {
    row_cursor *c = memory_zeroed(1, sizeof *c, err);
    if (c)
        *c = (row_cursor){.tiers = tiers, .stream = s};
    return c;
}

void row_cursor_destroy(row_cursor *c) {
    if (!c)
        return;
    transaction_end(&c->snapshot);
    transfer_free(&c->destinations, c->tiers->device);
    free(c->entries.items);
    free(c->misses.items);
    free(c->offered.items);
    free(c);
}

size_t row_cursor_input_room(const row_cursor *c, uint32_t count) {
    return 2 * transfer_room(count) + transfer_room((size_t)count * c->tiers->floats);
}

/* Queues a copy to or from the cache's slots. The caller holds the lock. */
static void copy_slots(row_cursor *c, const copy_rows_args *copy) {
    row_tiers *tiers = c->tiers;
    const backend *device = tiers->device;
    if (device->shares_host_memory) {
        device->copy_rows(c->stream, copy);
        return;
    }
    pthread_mutex_lock(&tiers->slot_stream_lock);
    device->follow(tiers->slot_stream, c->stream);
    device->copy_rows(tiers->slot_stream, copy);
    device->follow(c->stream, tiers->slot_stream);
    pthread_mutex_unlock(&tiers->slot_stream_lock);
}

static float *missed_row(const row_cursor *c, size_t number) {
    return (float *)c->missed_rows.host + number * c->tiers->floats;
}

static void search_cache(row_cursor *c, const row_fetch *f, uint32_t *slots) {
    cache_index *index = c->tiers->index;
    cache_index_find(index, f->keys, f->count, true, c->entries.items);
    for (uint32_t i = 0; i < f->count; i++) {
        cache_entry entry = c->entries.items[i];
        f->found[i] = entry.cached && !entry.absent;
        slots[i] = f->found[i] ? entry.slot : NO_ROW;
        if (!entry.cached)
            c->misses.items[c->misses.count++] = (miss){.key = f->keys[i], .position = i};
    }
    if (f->facts)
        cache_index_get_facts(index, slots, f->count, f->facts);
}

/* Returns how many misses are left for the store. */
static size_t search_buffers(row_cursor *c) {
    const row_tiers *tiers = c->tiers;
    size_t left = c->misses.count;
    for (size_t i = 0; i < c->misses.count; i++) {
        miss *m = &c->misses.items[i];
        const buffered_row *row = row_tiers_buffered(tiers, m->key);
        m->buffered = row != NULL;
        left -= m->buffered;
        if (!row || row->removed)
            continue;
        m->found = true;
        m->facts = row->facts;
        memcpy(missed_row(c, i), row->values, tiers->floats * sizeof(float));
    }
    return left;
}

/* Finishes each miss, and lists where in the fetch's output it belongs. */
static bool search_store(row_cursor *c, const row_fetch *f, uint32_t *positions, error *err) {
    for (size_t i = 0; i < c->misses.count; i++) {
        miss *m = &c->misses.items[i];
        if (!m->buffered && !row_store_get(c->tiers->store, &c->snapshot, m->key, &m->found,
                                           &m->facts, missed_row(c, i), err))
            return false;
        positions[i] = m->found ? m->position : NO_ROW;
        f->found[m->position] = m->found;
        if (f->facts)
            f->facts[m->position] = m->facts;
    }
    return true;
}

static void count_lookups(row_cursor *c, size_t keys, size_t stored) {
    size_t counts[TIER_COUNT] = {keys - c->misses.count, c->misses.count - stored, stored};
    for (int tier = 0; tier < TIER_COUNT; tier++)
        if (counts[tier] > 0)
            atomic_fetch_add_explicit(&c->tiers->lookups[tier], counts[tier], memory_order_relaxed);
}

/* Takes the lock, and settles which step the fetch sees. The snapshot begins under the lock, so it
 * stays right for the keys in neither buffer whatever is committed later. */
static bool lock_and_search(row_cursor *c, const row_fetch *f, uint32_t *slots, error *err) {
    row_tiers *tiers = c->tiers;
    pthread_rwlock_rdlock(&tiers->lock);
    if (f->action.run)
        f->action.run(f->action.context);
    c->freezes_at_fetch = tiers->freezes;
    search_cache(c, f, slots);
    size_t stored = search_buffers(c);
    count_lookups(c, f->count, stored);
    return stored == 0 || transaction_read(&c->snapshot, row_store_database(tiers->store), err);
}

static void copy_hits_and_unlock(row_cursor *c, const row_fetch *f, const uint32_t *slots) {
    copy_slots(c, &(copy_rows_args){.source = c->tiers->slots,
                                    .source_stride = c->tiers->floats,
                                    .from = slots,
                                    .out = f->out,
                                    .out_stride = f->width,
                                    .count = f->count,
                                    .width = f->width});
    pthread_rwlock_unlock(&c->tiers->lock);
}

/* The CPU lets go of the lock before it reads the disk. A GPU keeps it until the hits' copy is
 * queued behind the one upload, which has to wait for the misses. */
bool row_cursor_fetch(row_cursor *c, const row_fetch *f, error *err) {
    const backend *device = c->tiers->device;
    c->misses.count = 0;
    if (!array_reserve(&c->entries, f->count, err) || !array_reserve(&c->misses, f->count, err))
        return false;
    mirrored slots = transfer_take(f->input, f->count);
    mirrored positions = transfer_take(f->input, f->count);
    c->missed_rows = transfer_take(f->input, 0);
    bool ok = lock_and_search(c, f, slots.host, err);
    if (device->shares_host_memory)
        copy_hits_and_unlock(c, f, slots.device);
    ok = ok && search_store(c, f, positions.host, err);
    transaction_pause(&c->snapshot);
    if (!ok)
        c->misses.count = 0;
    transfer_take(f->input, c->misses.count * c->tiers->floats);
    transfer_upload(f->input, c->stream);
    if (!device->shares_host_memory)
        copy_hits_and_unlock(c, f, slots.device);
    device->copy_rows(c->stream, &(copy_rows_args){.source = c->missed_rows.device,
                                                   .source_stride = c->tiers->floats,
                                                   .out = f->out,
                                                   .out_stride = f->width,
                                                   .to = positions.device,
                                                   .count = (uint32_t)c->misses.count,
                                                   .width = f->width});
    return ok;
}

/* Copies row i of `rows` to the slot of entry i, if it has one, and returns the slots. Find the
 * entries only after all keys were admitted, since a later key can evict an earlier one. */
static const uint32_t *fill_slots(row_cursor *c, uint32_t count, const float *rows) {
    row_tiers *tiers = c->tiers;
    mirrored list = transfer_take(&c->destinations, count);
    uint32_t *slots = list.host;
    for (uint32_t i = 0; i < count; i++) {
        cache_entry entry = c->entries.items[i];
        slots[i] = entry.cached && !entry.absent ? entry.slot : NO_ROW;
    }
    transfer_upload(&c->destinations, c->stream);
    copy_slots(c, &(copy_rows_args){.source = rows,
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

/* With no freeze since the fetch, every row that has changed since is in the live buffer. */
static bool is_current(const row_cursor *c, size_t number) {
    const miss *m = &c->misses.items[number];
    const buffered_row *row = write_buffer_find(&c->tiers->live, m->key);
    if (row && row->removed)
        return !m->found;
    return !row || (m->found && memcmp(&row->facts, &m->facts, sizeof m->facts) == 0 &&
                    memcmp((const void *)row->values, (const void *)missed_row(c, number),
                           c->tiers->floats * sizeof(float)) == 0);
}

static void admit_misses(row_cursor *c, uint32_t count) {
    const row_key never_cached = {0, UINT16_MAX};
    for (uint32_t i = 0; i < count; i++) {
        const miss *m = &c->misses.items[i];
        bool current = is_current(c, i);
        if (current)
            cache_index_admit(c->tiers->index, m->key, !m->found, m->facts);
        c->offered.items[i] = current ? m->key : never_cached;
    }
    cache_index_find(c->tiers->index, c->offered.items, count, false, c->entries.items);
    fill_slots(c, count, c->missed_rows.device);
}

void row_cursor_offer(row_cursor *c, bool insist) {
    uint32_t count = (uint32_t)c->misses.count;
    error ignored; /* the cache does as well without the offer */
    if (count > 0 && array_reserve(&c->offered, count, &ignored) &&
        transfer_begin(&c->destinations, c->stream, transfer_room(count), &ignored) &&
        lock_for_offer(c, insist)) {
        if (c->tiers->freezes == c->freezes_at_fetch)
            admit_misses(c, count);
        pthread_rwlock_unlock(&c->tiers->lock);
    }
    c->misses.count = 0;
}

/* Most of a step's keys are cached already. Leaves all their entries. */
static void admit_updated(row_cursor *c, const row_update *u) {
    cache_index *index = c->tiers->index;
    cache_entry *entries = c->entries.items;
    bool changed = false;
    cache_index_find(index, u->keys, u->count, false, entries);
    for (uint32_t i = 0; i < u->count; i++) {
        if ((entries[i].cached && !entries[i].absent) || (u->left_out && u->left_out[i]))
            continue;
        cache_index_admit(index, u->keys[i], false, u->facts[i]);
        changed = true;
    }
    if (changed)
        cache_index_find(index, u->keys, u->count, false, entries);
}

bool row_cursor_update(row_cursor *c, const row_update *u, error *err) {
    row_tiers *tiers = c->tiers;
    if (!array_reserve(&c->entries, u->count, err) ||
        !transfer_begin(&c->destinations, c->stream, transfer_room(u->count), err))
        return false;
    pthread_rwlock_wrlock(&tiers->lock);
    bool ok =
        write_buffer_reserve(&tiers->live, tiers->live.count + u->count + u->removed_count, err);
    if (ok) {
        write_buffer_put(&tiers->live, u->keys, u->facts, u->rows.host, u->left_out, u->count);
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
