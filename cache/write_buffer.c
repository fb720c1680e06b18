#include "cache/write_buffer.h"

#include "base/memory.h"
#include "base/prefetch.h"

size_t buffered_row_size(uint32_t floats) {
    return round_up(sizeof(buffered_row) + floats * sizeof(float), _Alignof(buffered_row));
}

static buffered_row *row_at(const write_buffer *b, size_t number) {
    return (buffered_row *)(b->rows + number * buffered_row_size(b->floats));
}

static row_key key_at(const write_buffer *b, size_t number) {
    return (row_key){row_at(b, number)->id, row_at(b, number)->table};
}

size_t write_buffer_row_bytes(uint32_t floats) {
    return buffered_row_size(floats) + 4 * sizeof(uint32_t);
}

/* The key's place, or the empty one where it belongs. At least half of the places are empty. */
static uint32_t *find_place(const write_buffer *b, row_key key) {
    size_t at = row_key_hash(key) & b->place_mask;
    while (b->places[at] && !row_key_equal(key_at(b, b->places[at] - 1), key))
        at = (at + 1) & b->place_mask;
    return &b->places[at];
}

bool write_buffer_reserve(write_buffer *b, size_t capacity, error *err) {
    if (b->rows && capacity <= b->capacity)
        return true;
    write_buffer grown = {.floats = b->floats, .count = b->count, .capacity = capacity};
    grown.place_mask = power_of_two_from(2 * capacity + 1) - 1;
    grown.rows = memory_zeroed(capacity, buffered_row_size(b->floats), err);
    grown.places = memory_zeroed(grown.place_mask + 1, sizeof(uint32_t), err);
    if (!grown.rows || !grown.places) {
        write_buffer_free(&grown);
        return false;
    }
    for (size_t i = 0; b->rows && i < b->count; i++) {
        memcpy(row_at(&grown, i), row_at(b, i), buffered_row_size(b->floats));
        *find_place(&grown, key_at(b, i)) = (uint32_t)i + 1;
    }
    grown.order = b->order;
    b->order = (key_order){0};
    write_buffer_free(b);
    *b = grown;
    return true;
}

bool write_buffer_adopt(write_buffer *b, size_t count, uint32_t tables) {
    assert(b->count == 0 && count <= b->capacity);
    for (; b->count < count; b->count++) {
        uint32_t *place = find_place(b, key_at(b, b->count));
        if (*place || key_at(b, b->count).table >= tables)
            return false;
        *place = (uint32_t)b->count + 1;
    }
    return true;
}

void write_buffer_free(write_buffer *b) {
    free(b->rows);
    free(b->places);
    key_order_free(&b->order);
}

const buffered_row *write_buffer_row(const write_buffer *b, size_t number) {
    assert(number < b->count);
    return row_at(b, number);
}

const buffered_row *write_buffer_find(const write_buffer *b, row_key key) {
    uint32_t place = b->count > 0 ? *find_place(b, key) : 0;
    return place ? row_at(b, place - 1) : NULL;
}

void write_buffer_prefetch(const write_buffer *b, row_key key) {
    if (b->count > 0)
        prefetch(&b->places[row_key_hash(key) & b->place_mask]);
}

/* Prefetches the places of a burst of keys, from `first` on. */
static void prefetch_places(const write_buffer *b, const row_key *keys, size_t first,
                            size_t count) {
    const uint32_t *places[PREFETCH_BURST];
    size_t burst = first < count ? size_min(PREFETCH_BURST, count - first) : 0;
    for (size_t i = 0; i < burst; i++)
        places[i] = &b->places[row_key_hash(keys[first + i]) & b->place_mask];
    for (size_t i = 0; i < burst; i++)
        prefetch(places[i]);
}

/* The row that a key's first place names is most often its own. */
static void prefetch_rows(const write_buffer *b, const row_key *keys, size_t first, size_t count) {
    const buffered_row *rows[PREFETCH_BURST];
    size_t burst = first < count ? size_min(PREFETCH_BURST, count - first) : 0;
    for (size_t i = 0; i < burst; i++) {
        uint32_t place = b->places[row_key_hash(keys[first + i]) & b->place_mask];
        rows[i] = row_at(b, place ? place - 1 : b->count + i < b->capacity ? b->count + i : 0);
    }
    for (size_t i = 0; i < burst; i++)
        prefetch_bytes(rows[i], buffered_row_size(b->floats));
}

static buffered_row *enter(write_buffer *b, row_key key, bool removed) {
    uint32_t *place = find_place(b, key);
    assert(*place || b->count < b->capacity);
    if (!*place)
        *place = (uint32_t)++b->count;
    buffered_row *row = row_at(b, *place - 1);
    row->id = key.id;
    row->table = key.table;
    row->removed = removed;
    return row;
}

void write_buffer_remove(write_buffer *b, row_key key) {
    enter(b, key, true);
}

void write_buffer_put(write_buffer *b, const row_key *keys, const row_facts *facts,
                      const float *values, const bool *left_out, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i % PREFETCH_BURST == 0) {
            prefetch_places(b, keys, i + 2 * (size_t)PREFETCH_BURST, count);
            prefetch_rows(b, keys, i + PREFETCH_BURST, count);
        }
        if (left_out && left_out[i])
            continue;
        buffered_row *row = enter(b, keys[i], false);
        row->facts = facts[i];
        memcpy(row->values, values + i * b->floats, b->floats * sizeof(float));
    }
}

bool write_buffer_order(write_buffer *b, error *err) {
    while (b->order.nodes.count < b->count)
        if (!key_order_add(&b->order, key_at(b, b->order.nodes.count), err))
            return false;
    return true;
}

const buffered_row *write_buffer_first_from(const write_buffer *b, row_key from) {
    assert(b->order.nodes.count == b->count);
    size_t number;
    return key_order_first_from(&b->order, from, &number) ? row_at(b, number) : NULL;
}

/* Newest first, so that each row is still found by the probes that placed it. That touches only the
 * places in use, where wiping them all would make the whole table resident. */
void write_buffer_clear(write_buffer *b) {
    key_order_clear(&b->order);
    for (; b->count > 0; b->count--)
        *find_place(b, key_at(b, b->count - 1)) = 0;
}
