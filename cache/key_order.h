/* Row keys in order: a tree that grows key by key, and a sort of many at once. Neither locks. */
#pragma once

#include "base/memory.h"
#include "cache/row.h"

typedef struct {
    uint64_t id;
    uint32_t table;
    uint32_t lesser, greater; /* a node's number plus 1, or 0 */
} key_node;

/* Distinct keys, each with the number that it was added as. All zeros is empty. */
typedef struct {
    ARRAY(key_node) nodes;
    uint32_t root;
} key_order;

bool key_order_add(key_order *order, row_key key, error *err);

/* The number of the first key that is not below `from`. False if there is none. */
bool key_order_first_from(const key_order *order, row_key from, size_t *number);

void key_order_clear(key_order *order);
void key_order_free(key_order *order);

typedef struct {
    uint64_t id;
    uint32_t table, number;
} numbered_row_key;

/* Sorts by table and then id. `sorted` may be `keys`. */
bool key_sort(const numbered_row_key *keys, numbered_row_key *sorted, size_t count, error *err);
