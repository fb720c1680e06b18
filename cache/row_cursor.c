/* Fetching rows. */
#include "cache/internal.h"
#include "cache/row_probe.h"

/* What a look-up costs, in floats that a kernel could handle meanwhile. */
enum { COST_OF_A_HIT = 32, COST_OF_A_MISS = 256 };

row_cursor *row_cursor_create(row_tiers *tiers, stream *s, error *err) {
    row_cursor *c = memory_zeroed(1, sizeof *c, err);
    if (!c)
        return NULL;
    *c = (row_cursor){.tiers = tiers, .stream = s};
    if (tiers->remote.open)
        c->reader = tiers->remote.open(tiers->remote.context, err);
    if (c->reader || !tiers->remote.open)
        return c;
    free(c);
    return NULL;
}

void row_cursor_destroy(row_cursor *c) {
    if (!c)
        return;
    transfer_free(&c->missed, c->tiers->device);
    transfer_free(&c->destinations, c->tiers->device);
    transfer_free(&c->brought_down, c->tiers->device);
    if (c->reader)
        c->tiers->remote.close(c->reader);
    free(c->asked.items);
    free(c->degraded.items);
    free(c->entries.items);
    free(c->fetched_slots.items);
    free(c->misses.items);
    free(c->offered.items);
    free(c->offered_facts.items);
    free(c->places.items);
    free(c);
}

bool row_fetch_reserve(row_cursor *c, uint32_t count, error *err) {
    size_t room = transfer_room(count) + transfer_room((size_t)count * c->tiers->floats);
    c->misses.count = c->asked.count = c->degraded.count = 0;
    return array_reserve(&c->entries, count, err) && array_reserve(&c->misses, count, err) &&
           transfer_begin(&c->missed, c->stream, room, err);
}

typedef struct {
    const row_cursor *cursor;
    const row_fetch *fetch;
    uint32_t *slots;
} cache_search;

static void read_notes(const row_cursor *c, const uint32_t *slots, size_t begin, size_t end,
                       row_facts *facts) {
    const slot_note *notes = cache_index_notes(c->tiers->index)->items;
    fetched_slot *fetched = c->fetched_slots.items;
    for (size_t i = begin; i < end; i++) {
        slot_note note = slots[i] != NO_SLOT ? notes[slots[i]] : (slot_note){0};
        facts[i] = note.facts;
        fetched[i] = (fetched_slot){slots[i], note.changed_in};
    }
}

static void search_some(const void *context, size_t begin, size_t end) {
    const cache_search *s = context;
    const row_fetch *f = s->fetch;
    cache_index *index = s->cursor->tiers->index;
    cache_entry *entries = s->cursor->entries.items;
    cache_index_find(index, f->keys + begin, end - begin, true, entries + begin);
    for (size_t i = begin; i < end; i++) {
        bool is_found = entries[i].cached & !entries[i].absent;
        f->found[i] = is_found;
        s->slots[i] = is_found ? entries[i].slot : NO_ROW;
    }
    if (f->facts)
        read_notes(s->cursor, s->slots, begin, end, f->facts);
}

static void search_cache(row_cursor *c, const row_fetch *f, uint32_t *slots) {
    cache_search search = {.cursor = c, .fetch = f};
    search.slots = slots;
    stream_split(c->stream, f->count, COST_OF_A_HIT, search_some, &search);
    for (uint32_t i = 0; i < f->count; i++)
        if (!c->entries.items[i].cached)
            c->misses.items[c->misses.count++] = (miss){.row.key = f->keys[i], .position = i};
}

/* The host looks again only for the keys that the probe missed, since it alone knows those that
 * have no row, and for a sample of the rest, which tells the cache what is popular. */
static void search_after_probe(row_cursor *c, const row_fetch *f, uint32_t *slots) {
    cache_index *index = c->tiers->index;
    uint32_t sampled =
        row_probe_wants_uses(c) ? hash_mix(++c->draws) % USES_PER_SAMPLE : UINT32_MAX;
    size_t count = 0;
    memcpy(slots, f->probed, f->count * sizeof *slots);
    memset(f->found, true, f->count);
    for (uint32_t i = 0; i < f->count; i++) {
        c->places.items[count] = i;
        count += (slots[i] == NO_ROW) | (i % USES_PER_SAMPLE == sampled);
    }
    for (size_t i = 0; i < count; i++)
        c->offered.items[i] = f->keys[c->places.items[i]];
    cache_index_find(index, c->offered.items, count, true, c->entries.items);
    for (size_t i = 0; i < count; i++) {
        cache_entry entry = c->entries.items[i];
        uint32_t place = c->places.items[i];
        f->found[place] = entry.cached && !entry.absent;
        slots[place] = f->found[place] ? entry.slot : NO_ROW;
        if (!entry.cached)
            c->misses.items[c->misses.count++] =
                (miss){.row.key = f->keys[place], .position = place};
    }
    if (f->facts)
        read_notes(c, slots, 0, f->count, f->facts);
}

/* Returns how many misses are left for the store. */
static size_t search_buffers(row_cursor *c) {
    const row_tiers *tiers = c->tiers;
    size_t left = c->misses.count;
    for (size_t i = 0; i < c->misses.count; i++)
        write_buffer_prefetch(&tiers->live.buffer, c->misses.items[i].row.key);
    for (size_t i = 0; i < c->misses.count; i++) {
        miss *m = &c->misses.items[i];
        const buffered_row *row = row_tiers_buffered(tiers, m->row.key);
        m->buffered = row != NULL;
        left -= m->buffered;
        if (!row || row->removed)
            continue;
        m->row.found = true;
        m->row.facts = row->facts;
        memcpy(missed_row(c, i), row->values, tiers->floats * sizeof(float));
    }
    return left;
}

typedef struct {
    const row_cursor *cursor;
    const store_view *view;
    atomic_bool *has_failed;
    error *first_failure;
} store_search;

static void read_some(const void *context, size_t begin, size_t end) {
    const store_search *s = context;
    error err;
    for (size_t i = begin; i < end;) {
        wanted_row *rows[MOST_KEYS_AT_ONCE];
        size_t count = 0;
        for (; i < end && count < MOST_KEYS_AT_ONCE; i++) {
            miss *m = &s->cursor->misses.items[i];
            m->row.values = missed_row(s->cursor, i);
            if (!m->buffered)
                rows[count++] = &m->row;
        }
        if (count > 0 && !store_view_find(s->view, rows, count, &err) &&
            !atomic_exchange(s->has_failed, true))
            *s->first_failure = err;
    }
}

static bool read_stored(row_cursor *c, const store_view *view, error *err) {
    atomic_bool has_failed = false;
    size_t cost = view && view->list.count > 0 ? COST_OF_A_MISS : 1;
    stream_split(c->stream, c->misses.count, cost, read_some,
                 &(store_search){c, view, &has_failed, err});
    return !has_failed;
}

static void note_degraded(row_cursor *c, const row_fetch *f, miss *m) {
    if (c->degraded.count == 0)
        memset(c->degraded.items, 0, f->count * sizeof(bool));
    c->degraded.count = f->count;
    c->degraded.items[m->position] = m->degraded = true;
}

static bool read_remote(row_cursor *c, const row_fetch *f, error *err) {
    if (!array_reserve(&c->asked, c->misses.count, err) ||
        !array_reserve(&c->degraded, f->count, err))
        return false;
    for (miss *m = c->misses.items; m < c->misses.items + c->misses.count; m++) {
        m->remote = !m->buffered && !m->row.found;
        if (m->remote)
            c->asked.items[c->asked.count++] = (remote_row){&m->row, false};
    }
    if (c->asked.count > 0)
        c->tiers->remote.read(c->reader, c->asked.items, c->asked.count, f->patient);
    for (size_t i = 0; i < c->asked.count; i++)
        if (!c->asked.items[i].answered)
            note_degraded(c, f, (miss *)c->asked.items[i].row);
    return true;
}

const bool *row_cursor_degraded(const row_cursor *c) {
    return c->degraded.count > 0 ? c->degraded.items : NULL;
}

/* Lists where in the fetch's output each miss belongs, and returns whether any has a row. */
static bool report_misses(row_cursor *c, const row_fetch *f) {
    bool any_found = false;
    for (size_t i = 0; i < c->misses.count; i++) {
        const miss *m = &c->misses.items[i];
        ((uint32_t *)c->missed_places.host)[i] = m->row.found ? m->position : NO_ROW;
        f->found[m->position] = m->row.found;
        any_found |= m->row.found;
        if (f->facts)
            f->facts[m->position] = m->row.facts;
    }
    return any_found;
}

static void count_lookups(row_cursor *c, size_t keys, size_t unbuffered) {
    size_t counts[TIER_COUNT] = {keys - c->misses.count, c->misses.count - unbuffered,
                                 unbuffered - c->asked.count, c->asked.count};
    for (int tier = 0; tier < TIER_COUNT; tier++)
        if (counts[tier] > 0)
            atomic_fetch_add_explicit(&c->tiers->lookups[tier], counts[tier], memory_order_relaxed);
}

/* The view is taken under the lock, so it stays right for the keys that are left whatever is
 * committed later. */
unsettled_misses row_fetch_search_memory(row_cursor *c, const row_fetch *f, uint32_t *slots) {
    c->seals_at_fetch = c->tiers->seals;
    c->had_room = !row_tiers_cache_is_full(c->tiers);
    c->departures_at_fetch = cache_index_departures(c->tiers->index);
    if (f->probed && c->departures_at_fetch == c->departures_at_probe)
        search_after_probe(c, f, slots);
    else
        search_cache(c, f, slots);
    c->missed_places = transfer_take(&c->missed, c->misses.count);
    c->missed_rows = transfer_take(&c->missed, c->misses.count * c->tiers->floats);
    size_t left = search_buffers(c);
    return (unsettled_misses){left, left > 0 ? store_view_share(c->tiers->store) : NULL};
}

/* The view is let go before the remote is asked, so that a slow one keeps no pages of the store
 * alive. */
bool row_fetch_settle_misses(row_cursor *c, const row_fetch *f, unsettled_misses left, error *err) {
    bool ok = read_stored(c, left.view, err);
    store_view_release(left.view);
    ok = ok && (!c->reader || read_remote(c, f, err));
    count_lookups(c, f->count, left.count);
    if (!ok)
        c->misses.count = 0;
    c->has_missed_rows = report_misses(c, f);
    if (c->has_missed_rows)
        transfer_upload(&c->missed, c->stream);
    return ok;
}

static unsettled_misses copy_hits(row_cursor *c, const row_fetch *f) {
    row_tiers *tiers = c->tiers;
    mirrored slots = transfer_take(f->input, f->count);
    pthread_rwlock_rdlock(&tiers->lock);
    if (f->action.run)
        f->action.run(f->action.context);
    unsettled_misses left = row_fetch_search_memory(c, f, slots.host);
    transfer_upload(f->input, c->stream);
    row_tiers_copy_slots(tiers, c->stream,
                         &(copy_rows_args){.source = tiers->slots,
                                           .source_stride = tiers->slot_stride,
                                           .from = slots.device,
                                           .out = f->out,
                                           .out_stride = f->width,
                                           .count = f->count,
                                           .width = f->width});
    pthread_rwlock_unlock(&tiers->lock);
    return left;
}

static bool reserve_lists(row_cursor *c, const row_fetch *f, error *err) {
    return (!f->facts || array_reserve(&c->fetched_slots, f->count, err)) &&
           (!f->probed || (array_reserve(&c->offered, f->count, err) &&
                           array_reserve(&c->places, f->count, err)));
}

bool row_cursor_fetch(row_cursor *c, const row_fetch *f, error *err) {
    assert(f->width <= c->tiers->floats);
    if (!row_fetch_reserve(c, f->count, err) || !reserve_lists(c, f, err) ||
        !row_fetch_settle_misses(c, f, copy_hits(c, f), err))
        return false;
    if (c->has_missed_rows)
        c->tiers->device->copy_rows(c->stream, &(copy_rows_args){.source = c->missed_rows.device,
                                                                 .source_stride = c->tiers->floats,
                                                                 .out = f->out,
                                                                 .out_stride = f->width,
                                                                 .to = c->missed_places.device,
                                                                 .count = (uint32_t)c->misses.count,
                                                                 .width = f->width});
    return true;
}
