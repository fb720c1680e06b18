/* A look-up in a large table waits for memory some twenty times, one after the other. Here many go
 * down their trees side by side, so that they wait together. It is a short cut for values that are
 * there: whatever it does not find, ask table_get for. */
#pragma once

#include "base/lmdb/database.h"

enum { MOST_KEYS_AT_ONCE = 32 };

/* Where a table is, in one view. All zeros is a tree in which nothing is found. */
typedef struct {
    const char *map;
    uint64_t root, pages;
    uint32_t page_size, depth;
} table_tree;

/* Finds a numbered table's tree. Gives zeros for a file whose layout is not the known one. */
table_tree table_tree_of(transaction *t, const char *name);

typedef struct {
    const table_tree *tree;
    uint64_t key;
    const char *value; /* the result: as table_get would give it, or NULL */
} wanted_key;

/* Finds only values of that size, which must be small enough to lie among the keys. */
void table_trees_find(wanted_key *keys, size_t count, size_t value_size);
