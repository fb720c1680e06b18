/* What the files of the tiers and of their cursors share. */
#pragma once

#include "base/threads/thread.h"
#include "cache/card_index.h"
#include "cache/row_cursor.h"
#include "cache/store_view.h"
#include "cache/write_buffer.h"

#include <stdatomic.h>

/* What row_log.h keeps. */
typedef struct {
    write_buffer rows;
    atomic_size_t most_rows; /* 0 while nothing is logged */
    uint64_t since;
} change_log;

static_assert(NO_SLOT == NO_ROW, "a list of slots is a list of rows to copy");

/* The rows that changed between two seals. Most lie in pinned slots of the cache. The buffer has
 * the removals, and the rows for which the cache had no slot; it hides a slot of the same key. */
typedef struct {
    ARRAY(numbered_row_key) slots;
    key_order slot_order; /* of the slots that a listing has met */
    write_buffer buffer;
} changed_rows;

static inline size_t changed_count(const changed_rows *changed) {
    return changed->slots.count + changed->buffer.count;
}

/* The sealed slots' way to the host. Kept, since freeing a GPU's memory waits for its requests. */
typedef struct {
    stream *stream;
    transfer slots, rows;
} slot_reader;

struct row_tiers {
    row_store *store;
    row_remote remote; /* all NULL without one */
    const backend *device;
    uint32_t floats, slot_stride;
    size_t most_slots, most_buffered; /* changed rows of each kind that call for a commit */
    slot_reader committing;
    atomic_uint_fast64_t lookups[TIER_COUNT];

    /* A GPU reads and writes the slots later than the host decides to. All such work is queued on
     * this one stream while `lock` is held, so the device sees it in the host's order. Only a probe
     * reads the slots on its own stream. */
    stream *slot_stream;
    pthread_mutex_t slot_stream_lock;

    /* Keeps the sealed rows from being dropped under a listing. A listing reads the disk, so it
     * must not hold `lock`: an offer would wait for it, and every request for the offer. */
    pthread_mutex_t listing_lock;
    size_t removals_passed; /* by listings, in the live buffer */

    pthread_rwlock_t lock; /* guards the rest */
    cache_index *index;
    card_index index_on_card;
    float *slots;
    uint64_t slot_writes; /* how many have been queued */
    size_t bytes_touched; /* of the slots, ahead of their use */
    changed_rows live, sealed;
    change_log log;
    bool has_sealed;
    uint64_t seals;
};

/* Hold the lock. */
static inline bool row_tiers_cache_is_full(const row_tiers *tiers) {
    return cache_index_size(tiers->index) > cache_index_capacity(tiers->index) / 50 * 49;
}

/* The newest that the buffers know of a key, or NULL. Hold the lock. */
static inline const buffered_row *row_tiers_buffered(const row_tiers *tiers, row_key key) {
    const buffered_row *row = write_buffer_find(&tiers->live.buffer, key);
    return row || !tiers->has_sealed ? row : write_buffer_find(&tiers->sealed.buffer, key);
}

/* Whether the store may lack the key's newest row. Hold the lock. */
static inline bool row_tiers_has_changed(const row_tiers *tiers, row_key key) {
    return cache_index_is_pinned(tiers->index, key) || row_tiers_buffered(tiers, key);
}

/* Hold the lock for writing. Returns whether the next changes are to be logged. */
bool row_log_make_room(row_tiers *tiers, size_t more);

/* Hold the lock for writing, with room in the live buffer. */
static inline void row_tiers_note_removal(row_tiers *tiers, row_key key) {
    write_buffer_remove(&tiers->live.buffer, key);
    cache_index_note_absent(tiers->index, key);
    if (row_log_make_room(tiers, 1))
        write_buffer_remove(&tiers->log.rows, key);
}

/* A key that the cache lacked. Miss i's row is row i of `missed_rows`. */
typedef struct {
    wanted_row row;
    uint32_t position; /* among the fetch's keys */
    bool buffered, remote, degraded;
} miss;

struct row_cursor {
    row_tiers *tiers;
    stream *stream;
    ARRAY(cache_entry) entries;
    ARRAY(fetched_slot) fetched_slots; /* by position; kept if facts were fetched too */
    ARRAY(miss) misses;
    ARRAY(row_key) offered;
    ARRAY(row_facts) offered_facts;
    ARRAY(uint32_t) places; /* of the offered keys, among the misses or the call's keys */
    transfer missed;
    mirrored missed_places, missed_rows; /* within `missed` */
    bool has_missed_rows;                /* else `missed` was not uploaded */
    void *reader;                        /* of the remote */
    ARRAY(remote_row) asked;
    ARRAY(bool) degraded; /* by position; empty if none is */
    uint64_t departures_at_probe, departures_at_fetch;
    uint64_t seals_at_fetch, slot_writes_followed, draws;
    bool had_room; /* the cache, at the fetch */
    unsigned offers_dropped;
    transfer destinations; /* the slots that an offer or an update writes */
    transfer brought_down; /* the rows of a card's update that the host needs */
};

static inline float *missed_row(const row_cursor *c, size_t number) {
    return (float *)c->missed_rows.host + number * c->tiers->floats;
}

/* What row_fetch_search_memory leaves for the store: so many misses, and a view if there are any.
 */
typedef struct {
    size_t count;
    store_view *view;
} unsettled_misses;

/* A fetch's three stages. Hold the lock for the second, which gives each key's slot or NO_ROW, and
 * not for the third, which may wait for the disk and queues the upload of the rows that it finds.
 */
bool row_fetch_reserve(row_cursor *c, uint32_t count, error *err);
unsettled_misses row_fetch_search_memory(row_cursor *c, const row_fetch *f, uint32_t *slots);
bool row_fetch_settle_misses(row_cursor *c, const row_fetch *f, unsettled_misses left, error *err);

/* Queues a copy to or from the cache's slots, as if on `s`. The caller holds the lock, unless the
 * slots are sealed. */
void row_tiers_copy_slots(row_tiers *tiers, stream *s, const copy_rows_args *copy);

bool slot_reader_init(slot_reader *r, const row_tiers *tiers, error *err);
void slot_reader_free(slot_reader *r, const backend *device);
