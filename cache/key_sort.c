/* A radix sort, lowest digit first. Digits in which all keys agree are passed over. */
#include "cache/key_sort.h"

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
