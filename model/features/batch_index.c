#include "model/features/batch_index.h"

static size_t cell_count(const batch *b) {
    return (size_t)b->rows * b->fields;
}

size_t batch_index_room(const batch *b) {
    return transfer_room(cell_count(b) + 1) + 2 * transfer_room(batch_id_count(b) + 1);
}

static uint32_t number_of_key(batch_index *index, row_key key) {
    uint32_t *places = index->places.items;
    size_t mask = index->places.count - 1, at = row_key_hash(key) & mask;
    while (places[at] && !row_key_equal(index->keys.items[places[at] - 1], key))
        at = (at + 1) & mask;
    if (!places[at]) {
        index->keys.items[index->keys.count++] = key;
        places[at] = (uint32_t)index->keys.count;
    }
    return places[at] - 1;
}

static void list_keys(batch_index *index, const batch *b, uint32_t *items) {
    const uint32_t *offset = b->offsets.items;
    for (uint32_t row = 0; row < b->rows; row++)
        for (uint32_t table = 0; table < b->fields; table++, offset++)
            for (uint32_t i = offset[0]; i < offset[1]; i++)
                items[i] = number_of_key(index, (row_key){b->ids.items[i], table});
}

static bool takes_a_mean(const model_settings *settings) {
    for (size_t i = 0; i < settings->fields.count; i++)
        if (settings->fields.items[i]->pooling == POOLING_MEAN)
            return true;
    return false;
}

static void list_weights(const model_settings *settings, const batch *b, float *weights) {
    const uint32_t *offset = b->offsets.items;
    for (uint32_t row = 0; row < b->rows; row++) {
        for (uint32_t table = 0; table < b->fields; table++, offset++) {
            bool mean = settings->fields.items[table]->pooling == POOLING_MEAN;
            for (uint32_t i = offset[0]; i < offset[1]; i++)
                weights[i] = mean ? 1.0f / (float)(offset[1] - offset[0]) : 1.0f;
        }
    }
}

bool batch_index_build(batch_index *index, const batch *b, error *err) {
    size_t ids = batch_id_count(b), places = power_of_two_from(2 * ids + 1);
    if (!array_reserve(&index->keys, ids, err) || !array_reserve(&index->numbers, ids, err) ||
        !array_reserve(&index->places, places, err))
        return false;
    index->keys.count = 0;
    index->places.count = places;
    memset(index->places.items, 0, places * sizeof(uint32_t));
    list_keys(index, b, index->numbers.items);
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

static void count_uses(const uint32_t *keys, size_t ids, size_t key_count, uint32_t *offsets) {
    memset(offsets, 0, (key_count + 1) * sizeof *offsets);
    for (size_t i = 0; i < ids; i++)
        offsets[keys[i] + 1]++;
    for (size_t key = 0; key < key_count; key++)
        offsets[key + 1] += offsets[key];
}

/* A counting sort. The hash table has done its work, and serves as the keys' write positions. */
void batch_index_transpose(batch_index *index, const batch *b, const index_lists *by_field,
                           transfer *input, index_lists *by_key, mirrored *examples) {
    size_t ids = batch_id_count(b);
    *by_key = (index_lists){.offsets = transfer_take(input, index->keys.count + 1)};
    by_key->items = transfer_take(input, ids);
    *examples = transfer_take(input, ids);
    const float *weights = by_field->weights.host;
    if (weights)
        by_key->weights = transfer_take(input, ids);
    const uint32_t *keys = by_field->items.host;
    uint32_t *next = index->places.items;
    count_uses(keys, ids, index->keys.count, by_key->offsets.host);
    memcpy(next, by_key->offsets.host, index->keys.count * sizeof *next);
    for (uint32_t row = 0, cell = 0; row < b->rows; row++) {
        for (uint32_t table = 0; table < b->fields; table++, cell++) {
            for (uint32_t i = b->offsets.items[cell]; i < b->offsets.items[cell + 1]; i++) {
                uint32_t at = next[keys[i]]++;
                ((uint32_t *)by_key->items.host)[at] = cell;
                ((uint32_t *)examples->host)[at] = row;
                if (weights)
                    ((float *)by_key->weights.host)[at] = weights[i];
            }
        }
    }
}

void batch_index_free(batch_index *index) {
    free(index->keys.items);
    free(index->numbers.items);
    free(index->places.items);
}
