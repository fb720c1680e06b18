/* A segment: some rows of one table, by rising id, as one value in the store's file.
 *
 *     fences   the last id of each block
 *     filter   lines of a Bloom filter, so that most absent ids cost one cache line
 *     blocks   each a check, some ids, and their rows; a block is a page unless rows are wide
 *
 * Every answer, "no such row" included, rests only on bytes that were verified for it: each line
 * of the filter, each block's ids and each row has a check of its own. All is little-endian. */
#pragma once

#include "base/prefetch.h"
#include "cache/row.h"

/* LMDB aligns small values to 2 bytes only. */
typedef uint64_t loose_word __attribute__((aligned(1), may_alias));

/* The check covers the key and the rest of the row, so a row moves between segments as it is. Its
 * lowest bit marks a removal, which hides the key's older rows. */
typedef struct __attribute__((packed, may_alias)) {
    uint32_t check;
    row_facts facts;
    char values[];
} stored_row;
static_assert(sizeof(stored_row) == 12, "it is stored");

/* The sizes that follow from the width of a row. */
typedef struct {
    uint32_t row_bytes, block_rows, block_bytes, most_rows;
} segment_form;

segment_form segment_form_of(uint32_t floats);

static inline bool stored_row_is_removal(const stored_row *row) {
    return row->check & 1;
}

/* Sets the check, once the facts and values are in place. */
void stored_row_finish(stored_row *row, const segment_form *form, row_key key, bool is_removal);
bool stored_row_is_sound(const stored_row *row, const segment_form *form, row_key key);

/* The key of a segment in the file. It sorts by run, table and id. */
typedef struct {
    uint64_t run, last_id;
    uint32_t table, rows;
} segment_name;

typedef struct {
    char bytes[24];
} segment_key;

segment_key segment_key_of(segment_name name);
segment_name segment_name_of(const segment_key *key);

typedef struct {
    const char *data;
    uint64_t seed; /* of its checks, so that no other segment's bytes pass for its own */
    uint32_t rows, blocks, lines, lines_at, blocks_at, size;
} segment;

/* Works out where the parts lie, and leaves `data` NULL. */
segment segment_named(const segment_form *form, segment_name name);

/* A block starts with its check, and has room for `block_rows` ids before its rows. */
static inline size_t block_id_offset(size_t place) {
    return sizeof(uint64_t) * (1 + place);
}

static inline size_t block_row_offset(const segment_form *form, size_t place) {
    return block_id_offset(form->block_rows) + place * form->row_bytes;
}

static inline const char *segment_block(const segment *s, const segment_form *form, size_t block) {
    return s->data + s->blocks_at + block * form->block_bytes;
}

static inline uint32_t segment_block_rows(const segment *s, const segment_form *form,
                                          uint32_t block) {
    return block + 1 < s->blocks ? form->block_rows : s->rows - block * form->block_rows;
}

/* Makes `out`, of the planned size, into the segment. `blocks` has its ids and rows in their
 * places.
 */
void segment_write(const segment *planned, const segment_form *form, const char *blocks, char *out);

/* The first of `count` rising ids that is not below `id`, or else the last. It does not branch, so
 * that several searches wait for memory together. */
static inline uint32_t first_id_from(const loose_word *ids, uint32_t count, uint64_t id) {
    uint32_t first = 0;
    for (; count > 1; count -= count / 2)
        first += -(uint32_t)(ids[first + count / 2 - 1] < id) & count / 2;
    return first;
}

/* The block that holds the id, if any does. */
static inline uint32_t segment_block_for(const segment *s, uint64_t id) {
    return first_id_from((const loose_word *)s->data, s->blocks, id);
}

/* Whether the block's ids and its two fences are as they were written. */
bool segment_block_is_sound(const segment *s, const segment_form *form, uint32_t block);

const char *segment_filter_line(const segment *s, uint64_t id);

typedef enum { FILTER_NO, FILTER_PERHAPS, FILTER_DAMAGED } filter_answer;

filter_answer segment_filter_ask(const segment *s, uint64_t id);

/* Verifies all of it. */
bool segment_is_sound(const segment *s, const segment_form *form, uint32_t table);
