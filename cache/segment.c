#include "cache/segment.h"

#include "base/memory.h"

#include <endian.h>

/* LMDB begins a large value 16 bytes into a page. Full segments all take the same number of pages,
 * so that each fits the room that another has left. */
enum { PAGE = 4096, VALUE_START = 16, SEGMENT_PAGES = 64, LEAST_BLOCK_ROWS = 8 };

/* An id sets one bit in each word of its line. About 1 in 100 absent ids passes a full line. */
enum { LINE_WORDS = 7, IDS_PER_LINE = 40 };

typedef struct {
    loose_word words[LINE_WORDS], check;
} filter_line;
static_assert(sizeof(filter_line) == CACHE_LINE, "it is stored");

static uint32_t aligned_in_file(size_t offset, size_t unit) {
    return (uint32_t)(round_up(VALUE_START + offset, unit) - VALUE_START);
}

static segment segment_of_rows(const segment_form *form, uint32_t rows) {
    segment s = {.rows = rows,
                 .blocks = (uint32_t)divide_up(rows, form->block_rows),
                 .lines = (uint32_t)divide_up(rows, IDS_PER_LINE)};
    s.lines_at = aligned_in_file(s.blocks * sizeof(uint64_t), CACHE_LINE);
    s.blocks_at = aligned_in_file(s.lines_at + s.lines * sizeof(filter_line),
                                  s.blocks > 1 ? PAGE : CACHE_LINE);
    s.size = s.blocks_at + (s.blocks - 1) * form->block_bytes +
             (uint32_t)block_row_offset(form, segment_block_rows(&s, form, s.blocks - 1));
    return s;
}

segment_form segment_form_of(uint32_t floats) {
    segment_form form = {.row_bytes = (uint32_t)(sizeof(stored_row) + floats * sizeof(float))};
    size_t fitting = (PAGE - block_id_offset(0)) / (sizeof(uint64_t) + form.row_bytes);
    form.block_rows = (uint32_t)size_max(fitting, LEAST_BLOCK_ROWS);
    form.block_bytes = (uint32_t)size_max(block_row_offset(&form, form.block_rows), PAGE);
    form.most_rows = form.block_rows;
    while (VALUE_START + segment_of_rows(&form, form.most_rows + form.block_rows).size <=
           SEGMENT_PAGES * PAGE)
        form.most_rows += form.block_rows;
    return form;
}

static uint32_t row_check(const stored_row *row, const segment_form *form, row_key key,
                          bool is_removal) {
    uint64_t content =
        hash_bytes((const char *)row + sizeof row->check, form->row_bytes - sizeof row->check);
    uint64_t check = hash_at(hash_at(content, key.id), 2 * key.table + is_removal);
    return ((uint32_t)check & ~1U) | is_removal;
}

void stored_row_finish(stored_row *row, const segment_form *form, row_key key, bool is_removal) {
    row->check = row_check(row, form, key, is_removal);
}

bool stored_row_is_sound(const stored_row *row, const segment_form *form, row_key key) {
    return row->check == row_check(row, form, key, stored_row_is_removal(row));
}

typedef struct __attribute__((packed)) {
    uint64_t run;
    uint32_t table;
    uint64_t last_id;
    uint32_t rows;
} big_endian_name;
static_assert(sizeof(big_endian_name) == sizeof(segment_key), "it is stored");

segment_key segment_key_of(segment_name name) {
    segment_key key;
    big_endian_name big = {htobe64(name.run), htobe32(name.table), htobe64(name.last_id),
                           htobe32(name.rows)};
    memcpy(&key, &big, sizeof key);
    return key;
}

segment_name segment_name_of(const segment_key *key) {
    big_endian_name big;
    memcpy(&big, key, sizeof big);
    return (segment_name){be64toh(big.run), be64toh(big.last_id), be32toh(big.table),
                          be32toh(big.rows)};
}

segment segment_named(const segment_form *form, segment_name name) {
    assert(name.rows > 0 && name.rows <= form->most_rows);
    segment s = segment_of_rows(form, name.rows);
    s.seed = hash_at(hash_at(hash_at(name.run, name.table), name.last_id), name.rows);
    return s;
}

static const filter_line *line_at(const segment *s, size_t number) {
    return (const filter_line *)(s->data + s->lines_at) + number;
}

/* The hash's top bits pick the line, and its low ones the bit of each word. */
static size_t line_number(const segment *s, uint64_t hash) {
    return (hash >> 6 * LINE_WORDS) * s->lines >> (64 - 6 * LINE_WORDS);
}

static uint64_t line_check(const segment *s, size_t number) {
    return hash_at(hash_bytes(line_at(s, number), offsetof(filter_line, check)) ^ s->seed, number);
}

const char *segment_filter_line(const segment *s, uint64_t id) {
    return (const char *)line_at(s, line_number(s, hash_mix(id)));
}

filter_answer segment_filter_ask(const segment *s, uint64_t id) {
    uint64_t hash = hash_mix(id), all_set = 1;
    size_t number = line_number(s, hash);
    const filter_line *line = line_at(s, number);
    for (unsigned word = 0; word < LINE_WORDS; word++)
        all_set &= line->words[word] >> (hash >> 6 * word & 63);
    if (all_set)
        return FILTER_PERHAPS;
    return line->check == line_check(s, number) ? FILTER_NO : FILTER_DAMAGED;
}

static uint64_t block_check(const segment *s, const segment_form *form, uint32_t block) {
    const loose_word *fences = (const loose_word *)s->data;
    uint64_t ids = hash_bytes(segment_block(s, form, block) + block_id_offset(0),
                              segment_block_rows(s, form, block) * sizeof(uint64_t));
    return hash_at(hash_at(ids ^ s->seed, block > 0 ? fences[block - 1] : 0), fences[block]);
}

bool segment_block_is_sound(const segment *s, const segment_form *form, uint32_t block) {
    return *(const loose_word *)segment_block(s, form, block) == block_check(s, form, block);
}

static void add_to_filter(const segment *s, uint64_t id) {
    uint64_t hash = hash_mix(id);
    filter_line *line = (filter_line *)line_at(s, line_number(s, hash));
    for (unsigned word = 0; word < LINE_WORDS; word++)
        line->words[word] |= (uint64_t)1 << (hash >> 6 * word & 63);
}

void segment_write(const segment *planned, const segment_form *form, const char *blocks,
                   char *out) {
    segment s = *planned;
    s.data = memset(out, 0, s.blocks_at);
    memcpy(out + s.blocks_at, blocks, s.size - s.blocks_at);
    for (uint32_t block = 0; block < s.blocks; block++) {
        loose_word *words = (loose_word *)segment_block(&s, form, block);
        uint32_t rows = segment_block_rows(&s, form, block);
        for (uint32_t place = 1; place <= rows; place++)
            add_to_filter(&s, words[place]);
        ((loose_word *)out)[block] = words[rows];
        words[0] = block_check(&s, form, block);
    }
    for (size_t number = 0; number < s.lines; number++)
        ((filter_line *)line_at(&s, number))->check = line_check(&s, number);
}

static bool rows_are_sound(const segment *s, const segment_form *form, uint32_t table,
                           uint32_t block) {
    const char *bytes = segment_block(s, form, block);
    for (uint32_t place = 0; place < segment_block_rows(s, form, block); place++) {
        row_key key = {*(const loose_word *)(bytes + block_id_offset(place)), table};
        if (!stored_row_is_sound((const stored_row *)(bytes + block_row_offset(form, place)), form,
                                 key))
            return false;
    }
    return true;
}

bool segment_is_sound(const segment *s, const segment_form *form, uint32_t table) {
    for (size_t number = 0; number < s->lines; number++)
        if (line_at(s, number)->check != line_check(s, number))
            return false;
    for (uint32_t block = 0; block < s->blocks; block++)
        if (!segment_block_is_sound(s, form, block) || !rows_are_sound(s, form, table, block))
            return false;
    return true;
}
