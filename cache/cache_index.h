/* The cache's index: which key lives in which slot. It is in host memory, wherever the slots are.
 * The calls that only look may run on many threads at once; the others must run alone. */
#pragma once

#include "cache/row.h"
#include "cache/slot_notes.h"

typedef struct cache_index cache_index;

/* What the index knows of a key. A key that is `absent` is known to have no row. */
typedef struct {
    uint32_t slot;
    bool cached, absent;
} cache_entry;

/* What each slot costs the index. */
size_t cache_index_slot_bytes(void);

/* Holds at most `slots` keys, or one bucket's worth if that is more. */
cache_index *cache_index_create(size_t slots, error *err);
void cache_index_destroy(cache_index *index);

size_t cache_index_capacity(const cache_index *index);
size_t cache_index_size(const cache_index *index);

/* Looks the keys up. With `as_use`, those found become less likely to be evicted. */
void cache_index_find(cache_index *index, const row_key *keys, size_t count, bool as_use,
                      cache_entry *entries);

/* How often a row has lost its slot. While this stands still, every slot that was found is right.
 */
uint64_t cache_index_departures(const cache_index *index);

slot_notes *cache_index_notes(cache_index *index);
bool cache_index_is_pinned(const cache_index *index, row_key key);

/* Call both before entering many keys: the second once the first has had time to take effect. */
void cache_index_prefetch(const cache_index *index, const row_key *keys, size_t count);
void cache_index_prefetch_pins(const cache_index *index, const row_key *keys, size_t count);

/* Enters a key unless it is there, and may evict another, even one offered just before. When all
 * that it could evict is pinned or in frequent use, the key stays out. Returns whether it came in.
 */
bool cache_index_offer(cache_index *index, row_key key, bool absent);

/* The slot for the key's new row, which is pinned from now on; or NO_SLOT, and then the key is not
 * cached. It may evict another key. */
uint32_t cache_index_change(cache_index *index, row_key key, bool *was_changed);

/* As cache_index_change, for a row that is also kept elsewhere: it pins and evicts nothing. */
uint32_t cache_index_rewrite(cache_index *index, row_key key);

/* If the key is cached, it is from now on known to have no row, and no longer counts as changed. */
void cache_index_note_absent(cache_index *index, row_key key);

/* The facts of the rows in some slots. NO_SLOT reads as zeros, and ignores a write. */
void cache_index_get_facts(const cache_index *index, const uint32_t *slots, size_t count,
                           row_facts *facts);
void cache_index_set_facts(cache_index *index, const uint32_t *slots, size_t count,
                           const row_facts *facts);

index_shape cache_index_shape(const cache_index *index);

/* From now on the index lists the buckets whose rows have come, gone or moved: the unsent ones.
 * At first that is all of them. */
bool cache_index_list_unsent(cache_index *index, error *err);
size_t cache_index_unsent(const cache_index *index);

/* These two are about the same `count` of the unsent buckets. They may run beside the calls that
 * only look, but on one thread at a time. */
void cache_index_read_unsent(const cache_index *index, size_t count, uint32_t *numbers,
                             index_bucket *buckets);
void cache_index_note_sent(cache_index *index, size_t count);

/* Lists up to `most` keys that have rows, going on from `*position`, which starts at 0. Scans a
 * bounded stretch, so it may list none; it returns false once it has reached the end. A key
 * may come again in a later call, if keys were entered in between. */
bool cache_index_list(const cache_index *index, size_t *position, row_key *keys, size_t most,
                      size_t *count);
