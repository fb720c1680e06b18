#include "model/features/batch_index.h"

static size_t cell_count(const batch *b) {
    return (size_t)b->rows * b->fields;
}

size_t batch_index_room(const batch *b) {
    return transfer_room(cell_count(b) + 1) + 2 * transfer_room(batch_id_count(b) + 1);
}

/* The key's place, or the empty one where it belongs. */
static inline uint32_t *find_place(const batch_index *index, row_key key) {
    uint32_t *places = index->places.items;
    size_t mask = index->places.count - 1, at = row_key_hash(key) & mask;
    while (places[at] && !row_key_equal(index->keys.items[places[at] - 1], key))
        at = (at + 1) & mask;
    return &places[at];
}

bool batch_index_has(const batch_index *index, row_key key) {
    return *find_place(index, key) != 0;
}

static uint32_t number_of_key(batch_index *index, row_key key) {
    uint32_t *place = find_place(index, key);
    if (!*place) {
        index->keys.items[index->keys.count++] = key;
        *place = (uint32_t)index->keys.count;
    }
    return *place - 1;
}

static void list_keys(batch_index *index, const model_settings *settings, const batch *b) {
    const uint32_t *offset = b->offsets.items;
    for (uint32_t row = 0; row < b->rows; row++) {
        for (uint32_t place = 0; place < b->fields; place++, offset++) {
            uint32_t table = settings->fields.items[place]->table_number;
            for (uint32_t i = offset[0]; i < offset[1]; i++)
                index->numbers.items[i] = number_of_key(index, (row_key){b->ids.items[i], table});
        }
    }
}

static bool takes_a_mean(const model_settings *settings) {
    for (size_t i = 0; i < settings->fields.count; i++)
        if (settings->fields.items[i]->pooling == POOLING_MEAN)
            return true;
    return false;
}

static void list_weights(const model_settings *settings, const batch *b, float *weights) {
    const uint32_t *offset = b->offsets.items;
    for (uint32_t row = 0; row < b->rows; row++)
        for (uint32_t place = 0; place < b->fields; place++, offset++)
            for (uint32_t i = offset[0]; i < offset[1]; i++)
                weights[i] = pooling_share(settings->fields.items[place], offset[1] - offset[0]);
}

bool batch_index_build(batch_index *index, const model_settings *settings, const batch *b,
                       error *err) {
    size_t ids = batch_id_count(b), places = power_of_two_from(2 * ids + 1);
    if (!array_reserve(&index->keys, ids, err) || !array_reserve(&index->numbers, ids, err) ||
        !array_reserve(&index->places, places, err))
        return false;
    index->keys.count = 0;
    index->places.count = places;
    memset(index->places.items, 0, places * sizeof(uint32_t));
    list_keys(index, settings, b);
    return true;
}

index_lists batch_index_list(const batch_index *index, const model_settings *settings,
                             const batch *b, transfer *input) {
    size_t ids = batch_id_count(b);
    index_lists lists = {.offsets = transfer_put(input, b->offsets.items, cell_count(b) + 1)};
    lists.items = transfer_put(input, index->numbers.items, ids);
    if (takes_a_mean(settings)) {
        lists.weights = transfer_take(input, ids);
        list_weights(settings, b, lists.weights.host);
    }
    return lists;
}

void batch_index_free(batch_index *index) {
    free(index->keys.items);
    free(index->numbers.items);
    free(index->places.items);
}
