/* A card's operations on the ids of a batch to learn: finding the distinct keys and their slots,
 * and sorting their uses. They give what model/ works out on the host, in the same order, whatever
 * the timing of the card's threads. */
#pragma once

#include "kernels/formulas/row_index.h"

#define NO_LIST UINT32_MAX

/* Where a field's ids have their rows, and their gradients. Each list may be NO_LIST. No list is
 * both a vector's and a wide one. */
typedef struct {
    uint32_t table;
    uint32_t vector_list, wide_list;
    uint32_t column; /* of its vector */
} batch_field;

typedef struct {
    uint64_t id;
    uint32_t table;
    uint32_t uses; /* in the batch */
} batch_key;

/* Lists the distinct keys in the order of their first uses.
 * `keys` has room for `id_count` keys. What is beyond `*key_count` is left alone. */
typedef struct {
    const uint32_t
        *offsets; /* cell (e, f) is the ids from offsets[e * fields + f] up to the next */
    const uint64_t *ids;
    const batch_field *fields;
    uint32_t examples, field_count, id_count;

    uint32_t *cells, *numbers; /* for each id, its cell and its place in `keys` */
    uint32_t *key_count;
    batch_key *keys;
    uint32_t *scratch; /* find_keys_words */
} find_keys_args;

typedef struct {
    const batch_key *keys;
    uint32_t count;
    index_shape index;
    const index_bucket *buckets;
    uint32_t *slots; /* NO_ROW for a key that the index lacks */
} find_slots_args;

/* Makes the index of a gather_sum that has a sum for each list and key, list after list. A sum's
 * items are in the order of the ids. An id of the part's example e gives its vector's list the item
 * first_vector + e * vector_stride + column, and the wide list first_logit + e.
 *
 * Each use is compared with the others of its sum, so the work grows with the square of those. */
typedef struct {
    const uint32_t *cells, *numbers; /* as find_keys left them */
    const float *id_weights;         /* NULL for ones, and then `weights` is left alone */
    const batch_field *fields;
    uint32_t field_count, key_count, list_count;
    uint32_t first_example, first_id, id_count; /* of the part */
    uint32_t first_vector, vector_stride, first_logit;

    uint32_t *offsets; /* list_count * key_count + 1 */
    uint32_t *items;   /* this and `weights`: room for 2 * id_count */
    float *weights;
    uint32_t *scratch; /* sort_uses_words */
} sort_uses_args;
