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

enum { DIGIT_BITS = 8, DIGIT_VALUES = 1 << DIGIT_BITS, ID_BITS = 64, KEY_BITS = ID_BITS + 32 };

static size_t digit_of(numbered_row_key key, unsigned bit) {
    return (bit < ID_BITS ? key.id >> bit : key.table >> (bit - ID_BITS)) % DIGIT_VALUES;
}

static void sort_by_digit(const numbered_row_key *from, numbered_row_key *to, size_t count,
                          unsigned bit) {
    size_t next[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[digit_of(from[i], bit) + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[digit_of(from[i], bit)]++] = from[i];
}

/* A radix sort, lowest digit first. Digits in which all keys agree are passed over. */
numbered_row_key *key_sort(numbered_row_key *keys, numbered_row_key *spare, size_t count) {
    numbered_row_key varying = {0};
    for (size_t i = 1; i < count; i++) {
        varying.id |= keys[i].id ^ keys[0].id;
        varying.table |= keys[i].table ^ keys[0].table;
    }
    for (unsigned bit = 0; bit < KEY_BITS; bit += DIGIT_BITS) {
        if (digit_of(varying, bit) == 0)
            continue;
        numbered_row_key *sorted = spare;
        sort_by_digit(keys, sorted, count, bit);
        spare = keys;
        keys = sorted;
    }
    return keys;
}
