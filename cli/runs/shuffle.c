#include "cli/runs/shuffle.h"

#include "base/hash.h"

#include <assert.h>

/* Keeps the order apart from all else that the seed decides. It spells "shuffle". */
#define SHUFFLE_SALT 0x73687566666c6500ULL

/* A packed example is this, its numbers, each field's count of ids as a uint32_t, the ids, and
 * their weights if its batch had any. */
typedef struct {
    uint64_t origin;
    float label, weight;
} example_head;
static_assert(sizeof(example_head) == 16, "it goes to scratch files as its bytes");

bool shuffle_init(shuffle *s, const train_settings *train, uint64_t epoch, error *err) {
    *s = (shuffle){.sorter = sorter_create(train->shuffle_rows, ANY_VALUE_SIZE, err),
                   .seed = hash_at(SHUFFLE_SALT + train->seed, epoch)};
    return s->sorter != NULL;
}

void shuffle_free(shuffle *s) {
    sorter_destroy(s->sorter);
    free(s->packed.items);
}

static size_t bytes_before_ids(const batch *b) {
    return sizeof(example_head) + b->numbers_per_example * sizeof(float) +
           b->fields * sizeof(uint32_t);
}

static bool add_example(shuffle *s, const batch *b, size_t example, uint64_t origin, error *err) {
    assert(example < b->count && !b->shares_context);
    const uint32_t *offsets = b->offsets.items + example * b->fields;
    size_t id_bytes = (offsets[b->fields] - offsets[0]) * sizeof(uint64_t);
    size_t weight_bytes = b->has_id_weights ? id_bytes / sizeof(uint64_t) * sizeof(float) : 0;
    size_t size = bytes_before_ids(b) + id_bytes + weight_bytes;
    if (!array_reserve(&s->packed, size, err))
        return false;
    example_head head = {origin, b->labels.items[example], b->weights.items[example]};
    char *at = mempcpy(s->packed.items, &head, sizeof head);
    at = mempcpy(at, b->numbers.items + example * b->numbers_per_example,
                 b->numbers_per_example * sizeof(float));
    for (uint32_t f = 0; f < b->fields; f++)
        at = mempcpy(at, &(uint32_t){offsets[f + 1] - offsets[f]}, sizeof(uint32_t));
    at = mempcpy(at, b->ids.items + offsets[0], id_bytes);
    if (weight_bytes > 0)
        memcpy(at, b->id_weights.items + offsets[0], weight_bytes);
    sort_record record = {hash_at(s->seed, s->added++), {s->packed.items, size}};
    return sorter_add(s->sorter, record, err);
}

bool shuffle_add(shuffle *s, const placed_batch *b, error *err) {
    for (uint32_t example = 0; example < b->examples.count; example++)
        if (!add_example(s, &b->examples, example, b->origins.items[example], err))
            return false;
    return true;
}

static const char *unpack(void *to, const char *from, size_t size) {
    memcpy(to, from, size);
    return from + size;
}

static size_t count_ids(const batch *b, span packed) {
    const char *counts = packed.data + bytes_before_ids(b) - b->fields * sizeof(uint32_t);
    size_t ids = 0;
    for (uint32_t f = 0, count; f < b->fields; f++, ids += count)
        counts = unpack(&count, counts, sizeof count);
    return ids;
}

static bool append_example(placed_batch *placed, span packed, error *err) {
    assert(packed.size >= bytes_before_ids(&placed->examples));
    batch *b = &placed->examples;
    size_t example = b->count, ids = count_ids(b, packed);
    size_t weight_bytes = packed.size - bytes_before_ids(b) - ids * sizeof(uint64_t);
    if (!batch_expect_id_weights(b, weight_bytes > 0, err) || !batch_reserve(b, 1, ids, err) ||
        !array_reserve(&placed->origins, example + 1, err))
        return false;
    uint32_t *offsets = b->offsets.items + example * b->fields;
    example_head head;
    const char *at = unpack(&head, packed.data, sizeof head);
    at = unpack(b->numbers.items + example * b->numbers_per_example, at,
                b->numbers_per_example * sizeof(float));
    at = unpack(offsets + 1, at, b->fields * sizeof(uint32_t));
    at = unpack(b->ids.items + offsets[0], at, ids * sizeof(uint64_t));
    batch_fill_id_weights(b, offsets[0], ids);
    if (weight_bytes > 0)
        unpack(b->id_weights.items + offsets[0], at, weight_bytes);
    for (uint32_t f = 0; f < b->fields; f++)
        offsets[f + 1] += offsets[f];
    placed->origins.items[example] = head.origin;
    b->labels.items[example] = head.label;
    b->weights.items[example] = head.weight;
    b->count++;
    return true;
}

bool shuffle_take(shuffle *s, uint32_t size, placed_batch *b, error *err) {
    const sort_record *record;
    bool ok = true;
    b->examples.count = 0;
    while (ok && b->examples.count < size && (ok = sorter_next(s->sorter, &record, err)) && record)
        ok = append_example(b, record->value, err);
    return ok;
}
