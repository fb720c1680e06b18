/* A model's rows, in the order that a lookup tries them:
 *
 *     cache (device) -> live buffer (host) -> sealed buffer (host) -> store (disk) -> any remote
 *
 * An update goes to the cache and to the live buffer at once. So the cache never holds the only
 * copy of a row, anything in it may be evicted, and a commit starts by swapping two buffers.
 * cache/row_cursor.h reads and updates the rows; this file owns them and commits them. */
#pragma once

#include "cache/row_remote.h"
#include "kernels/backend.h"

typedef struct row_tiers row_tiers;

typedef enum { TIER_CACHE, TIER_BUFFER, TIER_STORE, TIER_REMOTE, TIER_COUNT } row_tier;

typedef struct {
    uint64_t lookups[TIER_COUNT]; /* distinct ids per batch, by the tier that answered */
    size_t cached, cache_capacity, buffered;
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

/* For the updating thread: as row_store_list, but of the rows as they are now, committed or not.
 * It holds up no fetch. */
bool row_tiers_list(row_tiers *tiers, row_key from, listed_row *rows, size_t most, size_t *count,
                    error *err);

/* The updating thread asks this between updates, and seals before the next one if so. */
bool row_tiers_needs_commit(const row_tiers *tiers);

/* As row_tiers_needs_commit, for any thread: a remote's rows fill the buffer without an update. */
bool row_tiers_is_filled(row_tiers *tiers);

/* A commit of so many rows or more goes by way of pending_rows.h. */
enum { LEAST_ROWS_OF_A_LARGE_COMMIT = 32768 };

/* A commit is these four in order, and one ends before the next begins. The updating thread
 * seals the live buffer. Any thread then writes the sealed buffer, settles it once that transaction
 * has committed, and drops it. If writing or settling fails, it starts again with writing. */
void row_tiers_seal(row_tiers *tiers);
bool row_tiers_write_sealed(row_tiers *tiers, transaction *t, error *err);
bool row_tiers_settle_sealed(row_tiers *tiers, error *err);
void row_tiers_thaw(row_tiers *tiers);
