#include "model/features/batch.h"

#include <assert.h>

batch batch_empty(const model_settings *settings) {
    return (batch){.fields = (uint32_t)settings->fields.count,
                   .numbers_per_example = (uint32_t)settings->numbers.count};
}

void batch_free(batch *b) {
    free(b->numbers.items);
    free(b->ids.items);
    free(b->offsets.items);
    free(b->labels.items);
    free(b->weights.items);
    free(b->id_weights.items);
}

void batch_fill_id_weights(batch *b, size_t first, size_t count) {
    assert(!b->has_id_weights || first + count <= b->id_weights.capacity);
    for (size_t i = 0; b->has_id_weights && i < count; i++)
        b->id_weights.items[first + i] = 1.0f;
}

bool batch_expect_id_weights(batch *b, bool are_coming, error *err) {
    b->has_id_weights &= b->count > 0;
    if (b->has_id_weights || !are_coming)
        return true;
    b->has_id_weights = array_reserve(&b->id_weights, batch_id_count(b), err);
    batch_fill_id_weights(b, 0, batch_id_count(b));
    return b->has_id_weights;
}

bool batch_reserve(batch *b, size_t examples, size_t ids, error *err) {
    examples += b->count;
    ids += batch_id_count(b);
    if (ids > MOST_BATCH_VALUES ||
        examples * (b->fields + b->numbers_per_example) > MOST_BATCH_VALUES)
        return fail(err, ERROR_INVALID, "a batch may hold at most %d values", MOST_BATCH_VALUES);
    if (!array_reserve(&b->numbers, examples * b->numbers_per_example, err) ||
        !array_reserve(&b->ids, ids, err) ||
        (b->has_id_weights && !array_reserve(&b->id_weights, ids, err)) ||
        !array_reserve(&b->offsets, examples * b->fields + 1, err) ||
        !array_reserve(&b->labels, examples, err) || !array_reserve(&b->weights, examples, err))
        return false;
    b->offsets.items[0] = 0;
    return true;
}

bool batch_append(batch *b, const batch *source, uint32_t first, uint32_t count, error *err) {
    assert(source->shared_fields == 0);
    if (count == 0)
        return true;
    const uint32_t *offsets = source->offsets.items + (size_t)first * b->fields;
    size_t cells = (size_t)count * b->fields, ids = offsets[cells] - offsets[0];
    size_t ids_before = batch_id_count(b), width = b->numbers_per_example;
    if (!batch_expect_id_weights(b, source->has_id_weights, err) ||
        !batch_reserve(b, count, ids, err))
        return false;
    if (source->has_id_weights)
        memcpy(b->id_weights.items + ids_before, source->id_weights.items + offsets[0],
               ids * sizeof(float));
    else
        batch_fill_id_weights(b, ids_before, ids);
    memcpy(b->ids.items + ids_before, source->ids.items + offsets[0], ids * sizeof(uint64_t));
    uint32_t *added = b->offsets.items + (size_t)b->count * b->fields;
    uint32_t shift = (uint32_t)ids_before - offsets[0];
    for (size_t i = 1; i <= cells; i++)
        added[i] = offsets[i] + shift;
    memcpy(b->numbers.items + b->count * width, source->numbers.items + first * width,
           count * width * sizeof(float));
    memcpy(b->labels.items + b->count, source->labels.items + first, count * sizeof(float));
    memcpy(b->weights.items + b->count, source->weights.items + first, count * sizeof(float));
    b->count += count;
    return true;
}
