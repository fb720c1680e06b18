/* A model's rows, spread over the stores of a team's ranks by their keys. */
#pragma once

#include "cache/store_walk.h"

/* Hashed once more, since the tables of each rank go by the key's own hash. */
static inline unsigned row_owner(const team *ranks, row_key key) {
    return (unsigned)((hash_at(row_key_hash(key), 0) >> 32) * ranks->size >> 32);
}

static inline bool row_is_ours(const team *ranks, row_key key) {
    return !ranks || row_owner(ranks, key) == ranks->rank;
}

/* As store_view_count and store_view_visit, of all ranks' rows if the store has a team. They are
 * collective then, and only the leader's visitor is called. */
bool row_shards_count(const store_view *view, uint32_t table, uint64_t *count, error *err);
bool row_shards_visit(const store_view *view, uint32_t table, row_visitor *visit, void *context,
                      error *err);
