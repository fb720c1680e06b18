/* LMDB has no call for this, so its pages are read here as version 0.9 stores them, which is its
 * file format and so cannot change. Every number that comes from a page is bounded before use. */
#include "base/lmdb/database_many.h"

#include "base/memory.h"
#include "base/prefetch.h"

#include <lmdb.h>
#include <unistd.h>

enum {
    TABLE_NAMES = 1,
    DEEPEST_TREE = 8,
    TABLE_RECORD_BYTES = 48,
    RECORD_DEPTH = 6,
    RECORD_ROOT = 40
};

/* A page is its number, the end of its list of nodes, and that list. A node is the 48 bits of its
 * child's number or its value's size, 16 of its key's size, its key, and any value. */
enum {
    PAGE_LIST_END = 12,
    PAGE_LIST = 16,
    NODE_KEY = 8,
    NODE_VALUE = 16,
    LONGEST_BRANCH_LIST = 512
};

static uint64_t number_at(const char *bytes, size_t size) {
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}

static bool layout_is_known(const MDB_stat *facts) {
    int major, minor;
    mdb_version(&major, &minor, NULL);
    return major == 0 && minor == 9 && sizeof(size_t) == 8 &&
           __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && facts->ms_psize == (unsigned)getpagesize();
}

table_tree table_tree_of(transaction *t, const char *name) {
    MDB_env *environment = mdb_txn_env(t->handle);
    MDB_val key = {strlen(name), (void *)name}, record;
    MDB_stat facts;
    MDB_envinfo file;
    if (mdb_env_stat(environment, &facts) != 0 || !layout_is_known(&facts) ||
        mdb_env_info(environment, &file) != 0 ||
        mdb_get(t->handle, TABLE_NAMES, &key, &record) != 0 || record.mv_size != TABLE_RECORD_BYTES)
        return (table_tree){0};
    const char *bytes = record.mv_data, *page = bytes - (uintptr_t)bytes % facts.ms_psize;
    uint64_t own = number_at(page, 8), depth = number_at(bytes + RECORD_DEPTH, 2);
    uint64_t root = number_at(bytes + RECORD_ROOT, 8);
    if (own > file.me_last_pgno || root > file.me_last_pgno || depth > DEEPEST_TREE)
        return (table_tree){0};
    return (table_tree){page - own * facts.ms_psize, root, file.me_last_pgno + 1, facts.ms_psize,
                        (uint32_t)depth};
}

/* One key's binary search in one page after another. */
typedef struct {
    wanted_key *wanted;
    const char *page, *probed; /* the node that it looks at next */
    uint64_t key;
    int32_t low, high; /* the nodes that are left; the last not above the key is `low` - 1 */
    uint32_t levels, page_size;
} descent;

/* The node's first `bytes` bytes are within the page, even if the page is damaged. */
static const char *node_at(const descent *d, int32_t number, size_t bytes) {
    uint64_t offset = number_at(d->page + PAGE_LIST + 2 * (size_t)(number > 0 ? number : 0), 2);
    return d->page + size_min(offset, d->page_size - bytes);
}

static void aim(descent *d) {
    d->probed = node_at(d, (d->low + d->high) >> 1, NODE_VALUE);
    prefetch(d->probed + NODE_KEY);
}

/* Returns the most nodes that a page has. A branch's first has no key. */
static size_t enter_pages(descent *all, size_t count) {
    size_t most = 0;
    for (descent *d = all; d < all + count; d++) {
        size_t end = size_min(number_at(d->page + PAGE_LIST_END, 2), d->page_size);
        size_t nodes = (size_max(end, PAGE_LIST) - PAGE_LIST) / 2;
        d->low = d->levels > 1;
        d->high = (int32_t)nodes - 1;
        most = size_max(most, nodes);
        aim(d);
    }
    return most;
}

/* Without a branch, so that the processor runs many keys ahead. A search that is over stays put. */
static void probe(descent *all, size_t count) {
    for (descent *d = all; d < all + count; d++) {
        int32_t middle = (d->low + d->high) >> 1, open = -(int32_t)(d->low <= d->high);
        int32_t above = -(int32_t)(number_at(d->probed + NODE_KEY, 8) > d->key);
        d->low += (middle + 1 - d->low) & open & ~above;
        d->high += (middle - 1 - d->high) & open & above;
        aim(d);
    }
}

/* In a leaf, the upper 16 of the 48 bits are flags, and a plain value has none. */
static bool holds_value(const descent *d, const char *node, size_t size) {
    return d->low > 0 && (size_t)(node - d->page) + NODE_VALUE + size <= d->page_size &&
           number_at(node, 8) == ((uint64_t)sizeof d->key << 48 | size) &&
           number_at(node + NODE_KEY, 8) == d->key;
}

/* Moves each search to its next page. Returns how many go on, and puts those first. */
static size_t step_down(descent *all, size_t count, size_t value_size) {
    size_t left = 0;
    for (descent *d = all; d < all + count; d++) {
        const char *node = node_at(d, d->low - 1, NODE_KEY);
        const table_tree *tree = d->wanted->tree;
        uint64_t child = number_at(node, 8) & 0xffffffffffff;
        if (d->levels == 1 && holds_value(d, node, value_size)) {
            d->wanted->value = node + NODE_VALUE;
            prefetch_bytes(d->wanted->value, value_size);
        } else if (d->levels > 1 && child < tree->pages) {
            d->page = tree->map + child * tree->page_size;
            d->levels--;
            all[left++] = *d;
        }
    }
    for (const descent *d = all; d < all + left; d++)
        for (size_t at = 0; at < (d->levels > 1 ? LONGEST_BRANCH_LIST : CACHE_LINE);
             at += CACHE_LINE)
            prefetch_far(d->page + at);
    return left;
}

void table_trees_find(wanted_key *keys, size_t count, size_t value_size) {
    descent all[MOST_KEYS_AT_ONCE];
    size_t left = 0;
    for (wanted_key *k = keys; k < keys + size_min(count, MOST_KEYS_AT_ONCE); k++) {
        const table_tree *tree = k->tree;
        k->value = NULL;
        if (tree->depth > 0)
            all[left++] = (descent){k, tree->map + tree->root * tree->page_size, .key = k->key,
                                    .levels = tree->depth, .page_size = tree->page_size};
    }
    while (left > 0) {
        for (size_t nodes = enter_pages(all, left); nodes > 0; nodes /= 2)
            probe(all, left);
        left = step_down(all, left, value_size);
    }
}
