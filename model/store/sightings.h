/* How often ids without a row have been seen, in a table of fixed size. An id can live in one
 * bucket only, and a full bucket drops the id that was seen longest ago. So under any flood an id
 * may be admitted late, but not early. It takes no locks. */
#pragma once

#include "cache/row_store.h"
#include "model/settings/train.h"

/* An id's tag in the upper 48 bits, and its count, never 0, in the lower 16. */
typedef uint64_t waiting_id;

/* `table` is the hash_bytes of the table's name, since added features change its number. */
static inline uint64_t sighting_tag(uint64_t table, uint64_t id) {
    return hash_at(id, table) & ~(uint64_t)MOST_SIGHTINGS;
}

static inline uint32_t sighting_count(waiting_id s) {
    return s & MOST_SIGHTINGS;
}

/* All zeros has no room, and counts nothing. */
typedef struct {
    waiting_id *places; /* in each bucket the last seen comes first, and zeros come last */
    size_t buckets;
    uint64_t count;
} sighting_table;

/* A table as it is stored. It fills a table of the same size exactly as it was, and fits any
 * other. Release the items with free(). */
typedef struct {
    waiting_id *items;
    size_t count;
} sighting_list;

bool sighting_table_init(sighting_table *t, size_t bytes, sighting_list list, error *err);
void sighting_table_free(sighting_table *t);
bool sighting_table_list(const sighting_table *t, sighting_list *list, error *err);

uint32_t sighting_table_get(const sighting_table *t, uint64_t tag);

/* A count of 0 drops the id. */
void sighting_table_set(sighting_table *t, uint64_t tag, uint32_t count);

/* A store holds as many as its progress has `ids_waiting`. Free the list even if getting fails. */
bool sightings_put(const row_store *store, transaction *t, sighting_list list, error *err);
bool sightings_get(const row_store *store, transaction *t, uint64_t count, sighting_list *list,
                   error *err);
