/* What row_cursor.c and row_changes.c share. */
#pragma once

#include "cache/row_cursor.h"
#include "cache/row_tiers_internal.h"

/* A key that the cache lacked. Miss i's row is row i of `missed_rows`. */
typedef struct {
    wanted_row row;
    uint32_t position; /* among the fetch's keys */
    bool buffered, remote, degraded;
} miss;

struct row_cursor {
    row_tiers *tiers;
    stream *stream;
    transaction snapshot;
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
    known_tree trees[];    /* by table, in the snapshot */
};

static inline float *missed_row(const row_cursor *c, size_t number) {
    return (float *)c->missed_rows.host + number * c->tiers->floats;
}

/* Queues a copy to or from the cache's slots. The caller holds the lock. */
void row_cursor_copy_slots(row_cursor *c, const copy_rows_args *copy);
