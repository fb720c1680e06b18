/* A store's rows as of one commit. A view lists where each segment lies, so a look-up makes no call
 * to LMDB, and any number of threads may share one. */
#pragma once

#include "base/memory.h"
#include "cache/store_file.h"

#include <stdatomic.h>

typedef struct {
    row_key from; /* a merge has taken over the keys below this */
    /* Table t has the segments from first_of[t] up to first_of[t + 1]. */
    uint32_t *first_of;
    ARRAY(uint64_t) last_ids;
    ARRAY(segment) segments;
} viewed_run;

typedef struct store_view {
    const row_store *store;
    transaction reading; /* whoever has the view to themselves may read blobs through it */
    atomic_uint users;
    run_list list;
    size_t segment_count;
    bool has_leftovers; /* segments of a commit that has not finished */
    viewed_run runs[];
} store_view;

/* A view of the newest commit, for the caller alone. */
store_view *store_view_open(const row_store *store, error *err);

/* Whoever has written rows calls this, so that store_view_share gives a view of them. */
bool store_view_renew(row_store *store, error *err);

/* The last renewed view. */
store_view *store_view_share(row_store *store);

/* For whoever commits: renews the view first, if a failure has left it behind. */
store_view *store_view_share_newest(row_store *store, error *err);

/* NULL is fine. */
void store_view_release(store_view *view);

/* The run's first segment that ends at or after the key; the count of its segments if none does. */
size_t viewed_run_segment_from(const viewed_run *run, row_key key);

/* Has the segment read from the disk in one go, ahead of its use. */
void segment_read_ahead(const segment *s);

bool store_view_fail_damaged(const store_view *view, uint32_t table, error *err);

enum { MOST_KEYS_AT_ONCE = 32 };

/* Looks up to MOST_KEYS_AT_ONCE rows up side by side, so that they wait for memory together. NULL
 * for a row's `values` asks only for the rest. */
bool store_view_find(const store_view *view, wanted_row *const *rows, size_t count, error *err);
