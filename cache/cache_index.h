/* The cache's index: which key lives in which slot. It is in host memory, wherever the slots are.
 * `find` may run on many threads at once; `admit` must run alone. */
#pragma once

#include "cache/row.h"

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

/* Call before admitting many keys. */
void cache_index_prefetch(const cache_index *index, const row_key *keys, size_t count);

/* Enters or updates the key, and may evict another, even one admitted just before. When all that it
 * could evict is in frequent use, the key stays out. Its slot's facts are left to be set. */
cache_entry cache_index_admit(cache_index *index, row_key key, bool absent);

/* The evictions so far. While that count stands, every cached key keeps its slot. */
uint64_t cache_index_evictions(const cache_index *index);

/* If the key is cached, it is from now on known to have no row. Must run alone. */
void cache_index_note_absent(cache_index *index, row_key key);

/* The facts of the rows in some slots. An unused slot reads as zeros, and ignores a write. */
void cache_index_get_facts(const cache_index *index, const uint32_t *slots, size_t count,
                           row_facts *facts);
void cache_index_set_facts(cache_index *index, const uint32_t *slots, size_t count,
                           const row_facts *facts);

/* Lists up to `most` keys that have rows, going on from `*position`, which starts at 0. Scans a
 * bounded stretch, so it may list none; it returns false once it has reached the end. */
bool cache_index_list(const cache_index *index, size_t *position, row_key *keys, size_t most,
                      size_t *count);
