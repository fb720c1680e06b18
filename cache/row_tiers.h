/* A model's rows, in the order that a lookup tries them:
 *
 *     cache (device) -> live buffer (host) -> sealed buffer (host) -> store (disk) -> any remote
 *
 * An update changes a row in its slot of the cache, which is then pinned until a commit has written
 * it. A row that gets no slot goes to the live buffer, as does a removal.
 * cache/row_cursor.h reads and updates the rows; this file owns them and commits them. */
#pragma once

#include "cache/row_remote.h"
#include "kernels/backend.h"

typedef struct row_tiers row_tiers;

typedef enum { TIER_CACHE, TIER_BUFFER, TIER_STORE, TIER_REMOTE, TIER_COUNT } row_tier;

typedef struct {
    uint64_t lookups[TIER_COUNT]; /* distinct ids per batch, by the tier that answered; but a probe
                                     counts each use of a cached row */
    size_t cached, cache_capacity;
    size_t buffered; /* changed rows that no commit has written yet */
} row_statistics;

/* Borrows the store. `cache_bytes` covers the slots and their index; each buffer takes a quarter as
 * much again, up to 128 MiB, or more if one update needs it. */
row_tiers *row_tiers_create(row_store *store, const backend *device, size_t cache_bytes,
                            error *err);
void row_tiers_destroy(row_tiers *tiers);

/* Call before the first cursor is made. */
void row_tiers_use_remote(row_tiers *tiers, row_remote remote);

row_statistics row_tiers_statistics(row_tiers *tiers);

/* As cache_index_list. */
bool row_tiers_list_cached(row_tiers *tiers, size_t *position, row_key *keys, size_t most,
                           size_t *count);

/* For the updating thread, between updates: removes the key's row, if it has one. */
bool row_tiers_remove(row_tiers *tiers, row_key key, bool *found, error *err);

/* For the updating thread: as store_view_list, but of the rows as they are now, committed or not.
 * It holds up no fetch. */
bool row_tiers_list(row_tiers *tiers, row_key from, listed_row *rows, size_t most, size_t *count,
                    error *err);

/* The updating thread asks this between updates, and seals before the next one if so. */
bool row_tiers_needs_commit(const row_tiers *tiers);

/* As row_tiers_needs_commit, for any thread: a remote's rows fill the buffer without an update. */
bool row_tiers_is_filled(row_tiers *tiers);

/* A commit is these three in order, and one ends before the next begins. The updating thread seals
 * the changed rows. Any thread then writes them, which begins `t` and leaves it open for the caller
 * to add to and finish. Once that has committed, the same thread ends the commit. If anything
 * fails, start again with writing. */
void row_tiers_seal(row_tiers *tiers);
bool row_tiers_write_sealed(row_tiers *tiers, transaction *t, error *err);
bool row_tiers_end_commit(row_tiers *tiers, error *err);
