/* Where the cache's index has a key. The host writes the index, and a card reads its copy. */
#pragma once

#include "base/random.h"

enum { INDEX_WAYS = 8 };

/* There are `doubled` buckets, which is `first_buckets` times a power of 2, and `split` more: each
 * of the first `split` has given half its keys to the one that is `doubled` further on. */
typedef struct {
    uint32_t first_buckets, doubled, split;
    uint32_t doubled_mask; /* that power of 2, less 1 */
} index_shape;

FORMULA uint64_t index_hash(uint64_t id, uint32_t table) {
    return hash_at(id, table);
}

FORMULA uint32_t index_bucket_number(index_shape shape, uint64_t hash) {
    uint32_t number = (uint32_t)((hash >> 32) * shape.first_buckets >> 32) +
                      ((uint32_t)hash & shape.doubled_mask) * shape.first_buckets;
    uint32_t has_moved =
        (uint32_t)(number < shape.split) & (uint32_t)((hash & (shape.doubled_mask + 1)) != 0);
    return number + ((0 - has_moved) & shape.doubled);
}

/* A bucket as a card has it: only the keys that have rows. */
typedef struct {
    uint64_t ids[INDEX_WAYS];
    uint32_t tables[INDEX_WAYS]; /* the table plus 1; 0 for a way without a key */
    uint32_t slots[INDEX_WAYS];
} index_bucket;
