/* The tree is a treap: a search tree by key that is also a heap by a random rank, which keeps it
 * shallow in whatever order the keys come. */
#include "cache/key_order.h"

static key_node *node_at(const key_order *order, uint32_t link) {
    assert(link > 0 && link <= order->nodes.count);
    return &order->nodes.items[link - 1];
}

static bool is_below(const key_node *node, row_key key) {
    return row_key_less((row_key){node->id, node->table}, key);
}

static uint64_t rank_of(uint32_t link) {
    return hash_mix(link);
}

/* Deals the subtree at `link` out to the two sides of `top`. */
static void split(key_order *order, uint32_t link, key_node *top) {
    uint32_t *lesser = &top->lesser, *greater = &top->greater;
    while (link) {
        key_node *node = node_at(order, link);
        if (is_below(node, (row_key){top->id, top->table})) {
            *lesser = link;
            lesser = &node->greater;
            link = *lesser;
        } else {
            *greater = link;
            greater = &node->lesser;
            link = *greater;
        }
    }
    *lesser = *greater = 0;
}

bool key_order_add(key_order *order, row_key key, error *err) {
    if (!array_reserve(&order->nodes, order->nodes.count + 1, err))
        return false;
    uint32_t added = (uint32_t)++order->nodes.count, *place = &order->root;
    *node_at(order, added) = (key_node){.id = key.id, .table = key.table};
    while (*place && rank_of(*place) > rank_of(added)) {
        key_node *node = node_at(order, *place);
        place = is_below(node, key) ? &node->greater : &node->lesser;
    }
    split(order, *place, node_at(order, added));
    *place = added;
    return true;
}

bool key_order_first_from(const key_order *order, row_key from, size_t *number) {
    uint32_t first = 0;
    for (uint32_t link = order->root; link;) {
        const key_node *node = node_at(order, link);
        if (is_below(node, from)) {
            link = node->greater;
        } else {
            first = link;
            link = node->lesser;
        }
    }
    *number = first - 1;
    return first > 0;
}

void key_order_clear(key_order *order) {
    order->nodes.count = 0;
    order->root = 0;
}

void key_order_free(key_order *order) {
    free(order->nodes.items);
}

enum { MOST_DIGIT_BITS = 11, LONGEST_INSERTION = 24 };

static bool comes_before(numbered_row_key a, numbered_row_key b) {
    return row_key_less((row_key){a.id, a.table}, (row_key){b.id, b.table});
}

static void sort_by_insertion(numbered_row_key *keys, size_t count) {
    for (size_t i = 1; i < count; i++) {
        numbered_row_key key = keys[i];
        size_t place = i;
        for (; place > 0 && comes_before(key, keys[place - 1]); place--)
            keys[place] = keys[place - 1];
        keys[place] = key;
    }
}

/* Some bits of the table, or else of the id. */
typedef struct {
    bool of_table;
    unsigned shift;
    size_t values; /* 1 if the keys are all the same */
} digit;

static size_t digit_of(numbered_row_key key, digit d) {
    return (d.of_table ? key.table : key.id) >> d.shift & (d.values - 1);
}

/* The highest bits in which the keys differ; about as many values as there are keys. */
static digit first_digit(const numbered_row_key *keys, size_t count) {
    numbered_row_key varying = {0};
    for (size_t i = 1; i < count; i++) {
        varying.id |= keys[i].id ^ keys[0].id;
        varying.table |= keys[i].table ^ keys[0].table;
    }
    uint64_t word = varying.table ? varying.table : varying.id;
    if (word == 0)
        return (digit){.values = 1};
    size_t width = 64 - (size_t)__builtin_clzll(word);
    size_t bits = size_min(size_min(64 - (size_t)__builtin_clzll(count), MOST_DIGIT_BITS), width);
    return (digit){varying.table != 0, (unsigned)(width - bits), (size_t)1 << bits};
}

/* Deals the keys out by the digit. Those of value v then end at ends[v]. */
static void deal(const numbered_row_key *from, numbered_row_key *to, size_t count, digit d,
                 uint32_t *ends) {
    memset(ends, 0, d.values * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[digit_of(from[i], d)]++;
    for (uint32_t value = 0, start = 0; value < d.values; value++) {
        start += ends[value];
        ends[value] = start - ends[value];
    }
    for (size_t i = 0; i < count; i++)
        to[ends[digit_of(from[i], d)]++] = from[i];
}

/* A radix sort, highest digit first, which leaves short stretches unsorted. Each level takes at
 * least 5 of a key's 96 bits, which bounds the depth. `spare` may be `from`. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void sort_roughly(const numbered_row_key *from, numbered_row_key *to,
                         numbered_row_key *spare, size_t count) {
    uint32_t ends[1 << MOST_DIGIT_BITS];
    digit d = first_digit(from, count);
    deal(from, to, count, d, ends);
    for (size_t value = 0, start = 0; d.values > 1 && value < d.values; start = ends[value++]) {
        size_t length = ends[value] - start;
        if (length > LONGEST_INSERTION)
            sort_roughly(memcpy(spare, to + start, length * sizeof *to), to + start, spare, length);
    }
}

/* Only as much of the spare memory is touched as the longest stretch needs. */
bool key_sort(const numbered_row_key *keys, numbered_row_key *sorted, size_t count, error *err) {
    assert(count <= UINT32_MAX);
    if (count == 0)
        return true;
    numbered_row_key *spare = memory_zeroed(count, sizeof *spare, err);
    if (!spare)
        return false;
    sort_roughly(keys == sorted ? memcpy(spare, keys, count * sizeof *keys) : keys, sorted, spare,
                 count);
    sort_by_insertion(sorted, count);
    free(spare);
    return true;
}
