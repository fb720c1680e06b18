/* Changed rows outside the cache: a hash table in host memory. It takes no locks. */
#pragma once

#include "cache/key_order.h"

typedef struct {
    uint64_t id; /* with `table`, a row_key without its padding */
    uint32_t table;
    bool removed; /* then it hides what older tiers hold, and the rest means nothing */
    row_facts facts;
    float values[];
} buffered_row;
static_assert(sizeof(buffered_row) == 24 && offsetof(buffered_row, removed) == 12, "it is stored");

typedef struct {
    uint32_t floats;
    size_t count, capacity;
    char *rows;
    uint32_t *places; /* open addressing; a row's number plus 1, or 0 */
    size_t place_mask;
    key_order order; /* of the rows that write_buffer_order has met */
} write_buffer;

size_t buffered_row_size(uint32_t floats);

/* What each row of capacity costs. */
size_t write_buffer_row_bytes(uint32_t floats);

/* Makes room for `capacity` rows in all. Start from zeros with `floats` set. */
bool write_buffer_reserve(write_buffer *b, size_t capacity, error *err);
void write_buffer_free(write_buffer *b);

/* Takes in so many rows that were copied into an empty buffer's `rows`. False if a key is there
 * twice, or is of no table. */
bool write_buffer_adopt(write_buffer *b, size_t count, uint32_t tables);

/* Rows are numbered in the order in which they were added. */
const buffered_row *write_buffer_row(const write_buffer *b, size_t number);

const buffered_row *write_buffer_find(const write_buffer *b, row_key key);

/* Call for each of many keys, before finding them. */
void write_buffer_prefetch(const write_buffer *b, row_key key);

/* Adds or replaces `count` rows, for which there must be room. It passes over row i if `left_out`
 * is not NULL and left_out[i] is true. */
void write_buffer_put(write_buffer *b, const row_key *keys, const row_facts *facts,
                      const float *values, const bool *left_out, size_t count);

/* Notes that the key has no row. That takes the room of one. */
void write_buffer_remove(write_buffer *b, row_key key);

/* Puts the rows that were added since the last call in order, for write_buffer_first_from. Other
 * threads may find and store rows meanwhile. */
bool write_buffer_order(write_buffer *b, error *err);

/* The first row whose key is not below `from`, removals included; or NULL. */
const buffered_row *write_buffer_first_from(const write_buffer *b, row_key from);

void write_buffer_clear(write_buffer *b);
