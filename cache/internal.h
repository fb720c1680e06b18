/* What the files of the tiers and of their cursors share. */
#pragma once

#include "base/threads/thread.h"
#include "cache/cache_index.h"
#include "cache/row_cursor.h"
#include "cache/write_buffer.h"

#include <stdatomic.h>

/* What row_log.h keeps. */
typedef struct {
    write_buffer rows;
    size_t most_rows; /* 0 while nothing is logged */
    uint64_t since;
} change_log;

struct row_tiers {
    row_store *store;
    row_remote remote; /* all NULL without one */
    const backend *device;
    uint32_t floats;
    size_t commit_at; /* rows in the live buffer */
    atomic_uint_fast64_t lookups[TIER_COUNT];

    /* A GPU reads and writes the slots later than the host decides to. All such work is queued on
     * this one stream while `lock` is held, so the device sees it in the host's order. */
    stream *slot_stream;
    pthread_mutex_t slot_stream_lock;

    /* Keeps the sealed buffer from being dropped under a listing. A listing reads the disk, so it
     * must not hold `lock`: an offer would wait for it, and every request for the offer. */
    pthread_mutex_t listing_lock;
    size_t removals_passed; /* by listings, in the live buffer */

    pthread_rwlock_t lock; /* guards the rest */
    cache_index *index;
    float *slots;
    write_buffer live, sealed;
    change_log log;
    bool has_sealed;
    bool has_recovered; /* the live buffer holds the store's pending rows */
    uint64_t seals;
};

/* The newest that the buffers know of a key, or NULL. Hold the lock. */
static inline const buffered_row *row_tiers_buffered(const row_tiers *tiers, row_key key) {
    const buffered_row *row = write_buffer_find(&tiers->live, key);
    return row || !tiers->has_sealed ? row : write_buffer_find(&tiers->sealed, key);
}

/* Hold the lock for writing. Returns whether the next changes are to be logged. */
bool row_log_make_room(row_tiers *tiers, size_t more);

/* Hold the lock for writing, with room in the live buffer. */
static inline void row_tiers_note_removal(row_tiers *tiers, row_key key) {
    write_buffer_remove(&tiers->live, key);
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
    transaction view;
    ARRAY(cache_entry) entries;
    ARRAY(miss) misses;
    ARRAY(row_key) offered;
    ARRAY(row_facts) offered_facts;
    mirrored missed_rows;
    void *reader; /* of the remote */
    ARRAY(remote_row) asked;
    ARRAY(bool) degraded; /* by position; empty if none is */
    uint64_t seals_at_fetch, evictions_at_fetch;
    unsigned offers_dropped;
    transfer destinations; /* the slots that an offer or an update writes */
    known_tree trees[];    /* by table, in the view */
};

static inline float *missed_row(const row_cursor *c, size_t number) {
    return (float *)c->missed_rows.host + number * c->tiers->floats;
}

/* Queues a copy to or from the cache's slots. The caller holds the lock. */
void row_cursor_copy_slots(row_cursor *c, const copy_rows_args *copy);
