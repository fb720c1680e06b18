/* What a cursor writes to the cache: offers of its misses, and updates. */
#include "cache/internal.h"

/* Waiting for the write lock holds up every reader, so most offers only try for it. */
enum { OFFERS_DROPPED_BEFORE_WAITING = 16 };

/* A card's readers keep the lock for long, so tries seldom succeed. While its cache has room, an
 * offer of so many rows waits, which costs less than reading them from the store again. */
enum { MISSES_WORTH_WAITING = 256 };

/* Most ids that miss a full cache do not come again soon. So only one miss in so many is offered,
 * which saves that work, and evicts fewer rows. An id in frequent use still gets in at once. */
enum { MISSES_PER_OFFER_WHEN_FULL = 4 };

/* The next request sends the card what has changed in the index, unless that is more than this. */
enum { MOST_UNSENT_BUCKETS = 16384 };

enum { SMALL_PAGE = 4096, MOST_BYTES_TOUCHED = 8 << 20 };

/* Copies row i of `rows`, and its facts, to slot i of the list. */
static void fill_slots(row_cursor *c, mirrored slots, uint32_t count, const float *rows,
                       const row_facts *facts) {
    row_tiers *tiers = c->tiers;
    transfer_upload(&c->destinations, c->stream);
    row_tiers_copy_slots(tiers, c->stream,
                         &(copy_rows_args){.source = rows,
                                           .source_stride = tiers->floats,
                                           .out = tiers->slots,
                                           .out_stride = tiers->slot_stride,
                                           .to = slots.device,
                                           .count = count,
                                           .width = tiers->floats});
    tiers->slot_writes++;
    cache_index_set_facts(tiers->index, slots.host, count, facts);
    error ignored; /* the buckets stay unsent, and the stream keeps its failure */
    if (cache_index_unsent(tiers->index) > MOST_UNSENT_BUCKETS)
        card_index_catch_up(&tiers->index_on_card, tiers->index, c->stream, &ignored);
}

static bool lock_for_offer(row_cursor *c, bool insist) {
    bool warms_a_card =
        c->tiers->device->card && c->had_room && c->misses.count >= MISSES_WORTH_WAITING;
    if (insist || warms_a_card || c->offers_dropped >= OFFERS_DROPPED_BEFORE_WAITING) {
        pthread_rwlock_wrlock(&c->tiers->lock);
    } else if (pthread_rwlock_trywrlock(&c->tiers->lock) != 0) {
        c->offers_dropped++;
        return false;
    }
    c->offers_dropped = 0;
    return true;
}

/* With no seal since the fetch, a row that has changed since is in the live buffer, or else in the
 * cache, which refuses the offer. */
static bool is_current(const row_cursor *c, size_t number) {
    const miss *m = &c->misses.items[number];
    const buffered_row *row = write_buffer_find(&c->tiers->live.buffer, m->row.key);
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
    write_buffer *live = &tiers->live.buffer;
    size_t most = size_min(tiers->most_buffered, live->capacity);
    for (size_t i = 0; i < c->misses.count && live->count < most; i++) {
        const miss *m = &c->misses.items[i];
        if (m->remote && m->row.found && !row_tiers_has_changed(tiers, m->row.key))
            write_buffer_put(live, &m->row.key, &m->row.facts, missed_row(c, i), NULL, 1);
    }
}

/* Lists the misses to offer in `offered` and `places`, and returns their count. */
static size_t choose_misses(row_cursor *c, bool insist) {
    uint64_t mask =
        row_tiers_cache_is_full(c->tiers) && !insist ? MISSES_PER_OFFER_WHEN_FULL - 1 : 0;
    size_t count = 0;
    for (uint32_t i = 0; i < c->misses.count; i++) {
        c->offered.items[count] = c->misses.items[i].row.key;
        c->places.items[count] = i;
        count += (hash_mix(++c->draws) & mask) == 0;
    }
    return count;
}

/* The slots are found only after all keys were offered, since a later one can evict an earlier. */
static void admit_misses(row_cursor *c, bool insist) {
    const row_key never_cached = {0, UINT16_MAX};
    cache_index *index = c->tiers->index;
    size_t count = choose_misses(c, insist);
    const uint32_t *places = c->places.items;
    /* The products since the fetch have pushed the buckets out of the processor's cache. */
    cache_index_prefetch(index, c->offered.items, count);
    cache_index_prefetch_pins(index, c->offered.items, count);
    for (size_t i = 0; i < count; i++)
        if (!is_current(c, places[i]) ||
            !cache_index_offer(index, c->offered.items[i], !c->misses.items[places[i]].row.found))
            c->offered.items[i] = never_cached;
    if (!c->has_missed_rows)
        return;
    cache_index_find(index, c->offered.items, count, false, c->entries.items);
    mirrored slots = transfer_take(&c->destinations, c->misses.count);
    for (size_t i = 0; i < c->misses.count; i++) {
        ((uint32_t *)slots.host)[i] = NO_SLOT;
        c->offered_facts.items[i] = c->misses.items[i].row.facts;
    }
    for (size_t i = 0; i < count; i++) {
        cache_entry entry = c->entries.items[i];
        ((uint32_t *)slots.host)[places[i]] = entry.cached && !entry.absent ? entry.slot : NO_SLOT;
    }
    fill_slots(c, slots, (uint32_t)c->misses.count, c->missed_rows.device, c->offered_facts.items);
    if (c->asked.count > 0)
        keep_remote_rows(c);
}

void row_cursor_offer(row_cursor *c, bool insist) {
    uint32_t count = (uint32_t)c->misses.count;
    error ignored; /* the cache does as well without the offer */
    if (count > 0 && array_reserve(&c->offered, count, &ignored) &&
        array_reserve(&c->offered_facts, count, &ignored) &&
        array_reserve(&c->places, count, &ignored) &&
        transfer_begin(&c->destinations, c->stream, transfer_room(count), &ignored) &&
        lock_for_offer(c, insist)) {
        if (c->tiers->seals == c->seals_at_fetch)
            admit_misses(c, insist);
        pthread_rwlock_unlock(&c->tiers->lock);
    }
    c->misses.count = 0;
}

/* A row that had changed before the fetch is still in that slot. Lists the other keys in `places`,
 * and returns their count. */
static size_t list_unchanged(row_cursor *c, const row_update *u, uint32_t *slots) {
    const slot_notes notes = *cache_index_notes(c->tiers->index);
    const fetched_slot *fetched = u->as_fetched ? c->fetched_slots.items : NULL;
    const bool *left_out = u->left_out;
    uint32_t *places = c->places.items, count = 0;
    for (uint32_t i = 0, keys = u->count; i < keys; i++) {
        slots[i] = fetched ? fetched[i].slot : NO_SLOT;
        places[count] = i;
        count += !(fetched && period_is_live(&notes, fetched[i].changed_in)) &
                 !(left_out && left_out[i]);
    }
    return count;
}

static void list_changed_slot(row_tiers *tiers, row_key key, uint32_t slot) {
    tiers->live.slots.items[tiers->live.slots.count++] =
        (numbered_row_key){key.id, key.table, slot};
}

/* While no row has left the cache, a fetched slot can be pinned without a look at the index. Keeps
 * the other keys in `places`, lists them in `offered`, and returns their count. */
static size_t pin_fetched_slots(row_cursor *c, const row_update *u, size_t count,
                                const uint32_t *slots) {
    row_tiers *tiers = c->tiers;
    slot_notes *notes = cache_index_notes(tiers->index);
    bool are_right = c->departures_at_fetch == cache_index_departures(tiers->index);
    uint32_t *places = c->places.items;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_BURST < count)
            write_buffer_prefetch(&tiers->live.buffer, u->keys[places[i + PREFETCH_BURST]]);
        row_key key = u->keys[places[i]];
        uint32_t slot = slots[places[i]];
        if (are_right && slot != NO_SLOT &&
            !period_is_sealed(notes, c->fetched_slots.items[places[i]].changed_in) &&
            !write_buffer_find(&tiers->live.buffer, key)) {
            slot_note_changed(notes, slot);
            list_changed_slot(tiers, key, slot);
        } else {
            c->offered.items[left] = key;
            places[left++] = places[i];
        }
    }
    return left;
}

/* A key that is in the live buffer stays there until the next seal, since the buffer hides slots.
 */
static uint32_t pin_slot(row_tiers *tiers, row_key key) {
    bool was_changed;
    if (write_buffer_find(&tiers->live.buffer, key))
        return NO_SLOT;
    uint32_t slot = cache_index_change(tiers->index, key, &was_changed);
    if (slot != NO_SLOT && !was_changed)
        list_changed_slot(tiers, key, slot);
    return slot;
}

/* For the burst of keys from `first` on, and the buckets of the one after it. */
static void prefetch_burst(const row_cursor *c, size_t first, size_t count) {
    size_t next = size_min(first + PREFETCH_BURST, count);
    const row_key *keys = c->offered.items;
    cache_index_prefetch(c->tiers->index, keys + next, size_min(PREFETCH_BURST, count - next));
    cache_index_prefetch_pins(c->tiers->index, keys + first, next - first);
}

/* Lists the rows that get no slot in `places`, and returns their count. */
static size_t pin_slots(row_cursor *c, const row_update *u, uint32_t *slots) {
    uint32_t *places = c->places.items;
    size_t count = pin_fetched_slots(c, u, list_unchanged(c, u, slots), slots), unpinned = 0;
    cache_index_prefetch(c->tiers->index, c->offered.items, size_min(PREFETCH_BURST, count));
    prefetch_burst(c, 0, count);
    for (size_t i = 0; i < count; i++) {
        if (i % PREFETCH_BURST == 0 && i + PREFETCH_BURST < count)
            prefetch_burst(c, i + PREFETCH_BURST, count);
        slots[places[i]] = pin_slot(c->tiers, c->offered.items[i]);
        if (slots[places[i]] == NO_SLOT)
            places[unpinned++] = places[i];
    }
    return unpinned;
}

/* Waits for some of an update's rows to come from the card: those listed, or with NULL the first.
 */
static const float *bring_down(row_cursor *c, const row_update *u, const uint32_t *listed,
                               size_t count, error *err) {
    const backend *device = c->tiers->device;
    uint32_t floats = c->tiers->floats;
    c->brought_down.used = 0;
    mirrored from = listed ? transfer_put(&c->brought_down, listed, count) : (mirrored){0};
    transfer_upload(&c->brought_down, c->stream);
    mirrored rows = transfer_take(&c->brought_down, count * floats);
    device->copy_rows(c->stream,
                      &(copy_rows_args){u->rows.device, floats, from.device, rows.device, floats,
                                        .count = (uint32_t)count, .width = floats});
    device->download(c->stream, rows.host, rows.device, count * floats * sizeof(float));
    return device->synchronize(c->stream, err) ? rows.host : NULL;
}

/* Pinning can evict, so the buffered rows' slots are looked for only after all of that. */
static bool buffer_rows(row_cursor *c, const row_update *u, size_t count, uint32_t *slots,
                        error *err) {
    row_tiers *tiers = c->tiers;
    const uint32_t *places = c->places.items;
    const float *rows = u->rows.host ? u->rows.host : bring_down(c, u, places, count, err);
    for (size_t i = 0; rows && i < count; i++) {
        size_t place = places[i];
        write_buffer_put(&tiers->live.buffer, &u->keys[place], &u->facts[place],
                         rows + (u->rows.host ? place : i) * tiers->floats, NULL, 1);
        slots[place] = cache_index_rewrite(tiers->index, u->keys[place]);
    }
    return rows != NULL;
}

static void touch_pages(const void *first, size_t begin, size_t end) {
    for (size_t page = begin; page < end; page++)
        ((volatile char *)first)[page * SMALL_PAGE] = 0;
}

/* The system clears a page when it is first written. Threads that filled new slots side by side
 * would all wait for the same page, so each first takes some pages of its own. */
static void touch_next_slots(row_cursor *c, size_t slots_before) {
    row_tiers *tiers = c->tiers;
    size_t row_bytes = tiers->slot_stride * sizeof(float);
    size_t first = size_max(tiers->bytes_touched, slots_before * row_bytes);
    size_t end = size_min(first + first / 8, cache_index_capacity(tiers->index) * row_bytes);
    if (!tiers->device->shares_host_memory || cache_index_size(tiers->index) * row_bytes <= first)
        return;
    tiers->bytes_touched = end = size_min(end, first + MOST_BYTES_TOUCHED);
    stream_split(c->stream, (end - first) / SMALL_PAGE, SMALL_PAGE / sizeof(float), touch_pages,
                 (char *)tiers->slots + first);
}

/* Filling the slots passes a failure of the card on to the slot stream. So no request and no commit
 * can use the half of a step that the index has taken in by then. */
static bool apply(row_cursor *c, const row_update *u, error *err) {
    row_tiers *tiers = c->tiers;
    mirrored slots = transfer_take(&c->destinations, u->count);
    size_t slots_before = cache_index_size(tiers->index), unpinned = pin_slots(c, u, slots.host);
    bool ok = unpinned == 0 || buffer_rows(c, u, unpinned, slots.host, err);
    touch_next_slots(c, slots_before);
    fill_slots(c, slots, u->count, u->rows.device, u->facts);
    if (!ok)
        return false;
    if (row_log_make_room(tiers, u->count))
        write_buffer_put(&tiers->log.rows, u->keys, u->facts, u->rows.host, u->left_out, u->count);
    for (uint32_t i = 0; i < u->removed_count; i++)
        row_tiers_note_removal(tiers, u->removed[i]);
    if (u->action.run)
        u->action.run(u->action.context);
    return true;
}

static bool reserve_update(row_cursor *c, const row_update *u, error *err) {
    size_t list = transfer_room(u->count),
           rows = transfer_room((size_t)u->count * c->tiers->floats);
    return array_reserve(&c->offered, u->count, err) && array_reserve(&c->places, u->count, err) &&
           transfer_begin(&c->destinations, c->stream, list, err) &&
           (u->rows.host || transfer_begin(&c->brought_down, c->stream, list + rows, err));
}

static bool bring_down_if_logged(row_cursor *c, row_update *u, error *err) {
    if (u->rows.host || c->tiers->log.most_rows == 0)
        return true;
    u->rows.host = (float *)bring_down(c, u, NULL, u->count, err);
    return u->rows.host != NULL;
}

/* A card's rows stay there until a commit, but for those that get no slot, or that are logged. The
 * logged ones come down before requests are locked out, unless the log starts just then. */
bool row_cursor_update(row_cursor *c, const row_update *update, error *err) {
    changed_rows *live = &c->tiers->live;
    row_update u = *update;
    if (!reserve_update(c, &u, err) || !bring_down_if_logged(c, &u, err))
        return false;
    pthread_rwlock_wrlock(&c->tiers->lock);
    bool ok =
        array_reserve(&live->slots, live->slots.count + u.count, err) &&
        write_buffer_reserve(&live->buffer, live->buffer.count + u.count + u.removed_count, err) &&
        bring_down_if_logged(c, &u, err) && apply(c, &u, err);
    pthread_rwlock_unlock(&c->tiers->lock);
    return ok;
}
