#include "model/features/batch_index.h"

#include <assert.h>

static size_t cell_count(const batch *b) {
    return (size_t)b->count * b->fields;
}

size_t batch_index_room(const batch *b) {
    return transfer_room(cell_count(b) + 1) + 2 * transfer_room(batch_id_count(b) + 1);
}

/* The key's place, or the empty one where it belongs. */
static inline uint32_t *find_place(const batch_index *index, row_key key) {
    assert(index->places.count > index->keys.count);
    uint32_t *places = index->places.items;
    size_t mask = index->places.count - 1, at = row_key_hash(key) & mask;
    while (places[at] && !row_key_equal(index->keys.items[places[at] - 1], key))
        at = (at + 1) & mask;
    return &places[at];
}

bool batch_index_has(const batch_index *index, row_key key) {
    return *find_place(index, key) != 0;
}

/* No branch could predict whether a key is new. So every key is first written after the last one,
 * and an empty place is read as pointing to that copy. Only a collision branches. */
static inline uint32_t number_of_key(uint32_t *places, size_t mask, row_key *keys, uint32_t *count,
                                     row_key key) {
    keys[*count] = key;
    for (size_t at = row_key_hash(key) & mask;; at = (at + 1) & mask) {
        uint32_t is_new = places[at] == 0, number = places[at] - 1 + (-is_new & (*count + 1));
        if (((keys[number].id ^ key.id) | (keys[number].table ^ key.table)) != 0)
            continue;
        places[at] = number + 1;
        *count += is_new;
        return number;
    }
}

static void list_keys(batch_index *index, const model_settings *settings, const batch *b) {
    uint32_t tables[MOST_FEATURES], fields = b->fields, count = 0;
    for (uint32_t place = 0; place < fields; place++)
        tables[place] = settings->fields.items[place]->table_number;
    uint32_t *places = index->places.items, *numbers = index->numbers.items;
    size_t mask = index->places.count - 1;
    row_key *keys = index->keys.items;
    const uint64_t *ids = b->ids.items;
    const uint32_t *offset = b->offsets.items;
    for (uint32_t example = 0, i = 0; example < b->count; example++)
        for (uint32_t place = 0; place < fields; place++)
            for (uint32_t end = *++offset; i < end; i++)
                numbers[i] =
                    number_of_key(places, mask, keys, &count, (row_key){ids[i], tables[place]});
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

bool batch_index_build(batch_index *index, const model_settings *settings, const batch *b,
                       error *err) {
    size_t ids = batch_id_count(b), places = power_of_two_from(2 * ids + 1);
    if (!array_reserve(&index->keys, ids, err) || !array_reserve(&index->numbers, ids, err) ||
        !array_reserve(&index->places, places, err))
        return false;
    index->places.count = places;
    memset(index->places.items, 0, places * sizeof(uint32_t));
    list_keys(index, settings, b);
    return true;
}

void batch_index_renumber(batch_index *index, const batch *b, const uint32_t *numbers) {
    for (size_t i = 0, ids = batch_id_count(b); i < ids; i++)
        index->numbers.items[i] = numbers[index->numbers.items[i]];
    for (uint32_t *place = index->places.items; place < index->places.items + index->places.count;
         place++)
        *place = *place ? numbers[*place - 1] + 1 : 0;
}

index_lists batch_index_list(const batch_index *index, const model_settings *settings,
                             const batch *b, transfer *input) {
    size_t ids = batch_id_count(b);
    index_lists lists = {.offsets = transfer_put(input, b->offsets.items, cell_count(b) + 1)};
    lists.items = transfer_put(input, index->numbers.items, ids);
    if (b->has_id_weights || takes_a_mean(settings)) {
        lists.weights = transfer_take(input, ids);
        (b->has_id_weights ? list_given_weights : list_weights)(settings, b, lists.weights.host);
    }
    return lists;
}

void batch_index_free(batch_index *index) {
    free(index->keys.items);
    free(index->numbers.items);
    free(index->places.items);
}
