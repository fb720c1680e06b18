#include "model/features/batch_index.h"

static size_t cell_count(const batch *b) {
    return (size_t)b->count * b->fields;
}

size_t batch_index_room(const batch *b) {
    return transfer_room(cell_count(b) + 1) + 2 * transfer_room(batch_id_count(b) + 1);
}

bool batch_index_has(const batch_index *index, row_key key) {
    assert(index->places.count > 0);
    const uint32_t *places = index->places.items;
    size_t mask = index->places.count - 1, at = row_key_hash(key) & mask;
    while (places[at] &&
           !row_key_equal(index->keys.items[index->numbers.items[places[at] - 1]], key))
        at = (at + 1) & mask;
    return places[at] != 0;
}

/* The distinct keys are found in three passes. In none of them does an id wait for the one before
 * it, or a branch depend on whether a key is new, which nothing could predict. */

/* Lists every id's key, and the place where its search starts. */
static void list_every_key(batch_index *index, const model_settings *settings, const batch *b) {
    uint32_t tables[MOST_FEATURES], fields = b->fields, *starts = index->numbers.items;
    for (uint32_t place = 0; place < fields; place++)
        tables[place] = settings->fields.items[place]->table_number;
    size_t mask = index->places.count - 1;
    row_key *keys = index->keys.items;
    const uint64_t *ids = b->ids.items;
    const uint32_t *offset = b->offsets.items;
    for (uint32_t example = 0, examples = b->count, i = 0; example < examples; example++)
        for (uint32_t place = 0; place < fields; place++)
            for (uint32_t end = *++offset; i < end; i++) {
                keys[i] = (row_key){ids[i], tables[place]};
                starts[i] = (uint32_t)(row_key_hash(keys[i]) & mask);
            }
}

/* Replaces each start by the first id that has the same key. An empty place reads as the id itself.
 */
static void find_first_uses(batch_index *index, uint32_t ids) {
    uint32_t *places = index->places.items, *numbers = index->numbers.items;
    const row_key *keys = index->keys.items;
    size_t mask = index->places.count - 1;
    for (uint32_t i = 0; i < ids; i++) {
        size_t at = numbers[i];
        uint32_t first;
        for (;; at = (at + 1) & mask) {
            first = places[at] - 1 + (-(uint32_t)(places[at] == 0) & (i + 1));
            if (((keys[first].id ^ keys[i].id) | (keys[first].table ^ keys[i].table)) == 0)
                break;
        }
        places[at] = first + 1;
        numbers[i] = first;
    }
}

/* Keeps the first uses' keys, and numbers them. */
static void number_keys(batch_index *index, uint32_t ids) {
    uint32_t *numbers = index->numbers.items, count = 0;
    row_key *keys = index->keys.items;
    for (uint32_t i = 0; i < ids; i++) {
        uint32_t first = numbers[i];
        keys[count] = keys[i];
        numbers[i] = count;
        numbers[i] = numbers[first];
        count += first == i;
    }
    index->keys.count = count;
}

static bool takes_a_mean(const model_settings *settings) {
    for (size_t i = 0; i < settings->fields.count; i++)
        if (settings->fields.items[i]->pooling == POOLING_MEAN)
            return true;
    return false;
}

static void list_weights(const model_settings *settings, const batch *b, float *weights) {
    const uint32_t *offset = b->offsets.items;
    for (uint32_t example = 0; example < b->count; example++)
        for (uint32_t place = 0; place < b->fields; place++, offset++)
            for (uint32_t i = offset[0]; i < offset[1]; i++)
                weights[i] = pooling_share(settings->fields.items[place], offset[1] - offset[0]);
}

static void list_given_weights(const model_settings *settings, const batch *b, float *weights) {
    const uint32_t *cell = b->offsets.items;
    for (uint32_t example = 0; example < b->count; example++)
        for (uint32_t place = 0; place < b->fields; place++, cell++) {
            float share = weighted_pooling_share(b, settings->fields.items[place], cell);
            for (uint32_t i = cell[0]; i < cell[1]; i++)
                weights[i] = share * b->id_weights.items[i];
        }
}

static bool make_room(batch_index *index, size_t ids, error *err) {
    size_t places = power_of_two_from(2 * ids + 1);
    if (!array_reserve(&index->keys, ids, err) || !array_reserve(&index->numbers, ids, err) ||
        !array_reserve(&index->places, places, err))
        return false;
    index->places.count = places;
    memset(index->places.items, 0, places * sizeof(uint32_t));
    return true;
}

bool batch_index_build(batch_index *index, const model_settings *settings, const batch *b,
                       error *err) {
    uint32_t ids = (uint32_t)batch_id_count(b);
    if (!make_room(index, ids, err))
        return false;
    list_every_key(index, settings, b);
    find_first_uses(index, ids);
    number_keys(index, ids);
    return true;
}

/* list_every_key, for the picked ids. */
static void list_picked_keys(batch_index *index, const model_settings *settings, const batch *b,
                             const uint8_t *picked) {
    const uint32_t *offset = b->offsets.items;
    size_t mask = index->places.count - 1, count = 0;
    for (uint32_t example = 0, i = 0; example < b->count; example++)
        for (uint32_t place = 0; place < b->fields; place++)
            for (uint32_t end = *++offset; i < end; i++) {
                if (!picked[i])
                    continue;
                row_key key = {b->ids.items[i], settings->fields.items[place]->table_number};
                index->keys.items[count] = key;
                index->numbers.items[count++] = (uint32_t)(row_key_hash(key) & mask);
            }
}

bool batch_index_build_some(batch_index *index, const model_settings *settings, const batch *b,
                            const uint8_t *picked, error *err) {
    uint32_t ids = 0;
    for (size_t i = 0, all = batch_id_count(b); i < all; i++)
        ids += picked[i] != 0;
    if (!make_room(index, ids, err))
        return false;
    list_picked_keys(index, settings, b, picked);
    find_first_uses(index, ids);
    number_keys(index, ids);
    return true;
}

bool batch_index_take_keys(batch_index *index, const batch_key *keys, size_t count, error *err) {
    static_assert(sizeof(batch_key) == sizeof(row_key) &&
                      offsetof(batch_key, table) == offsetof(row_key, table),
                  "a batch_key starts as a row_key does");
    if (!array_reserve(&index->keys, count, err))
        return false;
    memcpy(index->keys.items, keys, count * sizeof *keys);
    index->keys.count = count;
    index->places.count = 0;
    return true;
}

/* As for a batch that uses each key once. */
bool batch_index_make_searchable(batch_index *index, error *err) {
    if (index->places.count > 0)
        return true;
    if (!make_room(index, index->keys.count, err))
        return false;
    for (size_t i = 0, mask = index->places.count - 1; i < index->keys.count; i++)
        index->numbers.items[i] = (uint32_t)(row_key_hash(index->keys.items[i]) & mask);
    find_first_uses(index, (uint32_t)index->keys.count);
    return true;
}

void batch_index_renumber(batch_index *index, const batch *b, const uint32_t *numbers) {
    for (size_t i = 0, ids = batch_id_count(b); i < ids; i++)
        index->numbers.items[i] = numbers[index->numbers.items[i]];
}

index_lists batch_list_cells(const model_settings *settings, const batch *b, transfer *input) {
    index_lists lists = {.offsets = transfer_put(input, b->offsets.items, cell_count(b) + 1)};
    if (b->has_id_weights || takes_a_mean(settings)) {
        lists.weights = transfer_take(input, batch_id_count(b));
        (b->has_id_weights ? list_given_weights : list_weights)(settings, b, lists.weights.host);
    }
    return lists;
}

index_lists batch_index_list(const batch_index *index, const model_settings *settings,
                             const batch *b, transfer *input) {
    index_lists lists = batch_list_cells(settings, b, input);
    lists.items = transfer_put(input, index->numbers.items, batch_id_count(b));
    return lists;
}

void batch_index_free(batch_index *index) {
    free(index->keys.items);
    free(index->numbers.items);
    free(index->places.items);
}
