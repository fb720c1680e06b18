/* find_keys, find_slots and sort_uses. Only a card has them, so the reference is worked out here.
 */
#include "kernels/card.h"
#include "kernels/selftest/trial.h"

#include <string.h>

enum { FIELDS = 4, BUCKETS = 6 };

typedef struct {
    const char *name;
    uint32_t examples, most_in_a_cell, distinct_ids;
    uint32_t first_example; /* of the part that is sorted */
    uint32_t lists;
    bool weighted;
} key_case;

static const key_case cases[] = {
    {"a small batch", 300, 2, 150, 0, 3, true},
    {"one example", 1, 3, 2, 0, 3, false},
    {"no ids", 5, 0, 1, 0, 3, false},
    {"one id throughout, in a later part", 200, 3, 1, 77, 3, true},
    {"many keys and lists", 700, 4, 1200, 1, 120, false},
};

/* The same arguments twice: for the host to fill, and for the back end. */
typedef struct {
    find_keys_args find;
    find_slots_args probe;
    sort_uses_args sort;
} key_arguments;

static uint32_t ids_in_cell(const trial *t, const key_case *c, uint32_t cell) {
    return trial_random(t, cell, c->most_in_a_cell + 1);
}

static uint32_t ids_before(const trial *t, const key_case *c, uint32_t example) {
    uint32_t count = 0;
    for (uint32_t cell = 0; cell < example * FIELDS; cell++)
        count += ids_in_cell(t, c, cell);
    return count;
}

#define PLACE(member, words)                                                                       \
    do {                                                                                           \
        mirrored array = trial_vector(t, #member, ARRAY_RECORDS, words);                           \
        host->member = array.host;                                                                 \
        device->member = array.device;                                                             \
    } while (0)

static void place_finding(trial *t, const key_case *c, find_keys_args *host,
                          find_keys_args *device) {
    size_t ids = ids_before(t, c, c->examples);
    *host = *device =
        (find_keys_args){.examples = c->examples, .field_count = FIELDS, .id_count = (uint32_t)ids};
    PLACE(offsets, c->examples * FIELDS + 1);
    PLACE(ids, 2 * ids);
    PLACE(fields, FIELDS * sizeof(batch_field) / sizeof(uint32_t));
    PLACE(cells, ids);
    PLACE(numbers, ids);
    PLACE(key_count, 1);
    PLACE(keys, ids * sizeof(batch_key) / sizeof(uint32_t));
}

/* Beyond the card's count of keys there is poison, which is in no bucket. */
static find_slots_args probing_after(const find_keys_args *f) {
    return (find_slots_args){f->keys, f->id_count,
                             .index = {BUCKETS / 2, BUCKETS / 2, .split = BUCKETS / 2 - 1}};
}

static void place_probing(trial *t, find_slots_args *host, find_slots_args *device) {
    PLACE(buckets, BUCKETS * sizeof(index_bucket) / sizeof(uint32_t));
    PLACE(slots, host->count);
}

/* It sorts for as many keys as there are ids, since the card's count is not known yet. */
static sort_uses_args sorting_after(const trial *t, const key_case *c, const find_keys_args *f) {
    uint32_t first_id = ids_before(t, c, c->first_example);
    return (sort_uses_args){.cells = f->cells,
                            .numbers = f->numbers,
                            .fields = f->fields,
                            .field_count = FIELDS,
                            .key_count = f->id_count,
                            .list_count = c->lists,
                            .first_example = c->first_example,
                            .first_id = first_id,
                            .id_count = f->id_count - first_id,
                            .first_vector = 1000,
                            .vector_stride = 23,
                            .first_logit = 7};
}

static void place_sorting(trial *t, const key_case *c, size_t all_ids, sort_uses_args *host,
                          sort_uses_args *device) {
    PLACE(offsets, c->lists * all_ids + 1);
    PLACE(items, 2 * (size_t)host->id_count);
    PLACE(weights, 2 * (size_t)host->id_count);
    mirrored weights = trial_vector(t, "id_weights", ARRAY_INPUT, all_ids);
    host->id_weights = c->weighted ? weights.host : NULL;
    device->id_weights = c->weighted ? weights.device : NULL;
}

/* Ids differ in their high bits alone, and one is 0. Two fields share a table. */
static void fill_batch(const trial *t, const key_case *c, const find_keys_args *a) {
    const batch_field fields[FIELDS] = {
        {0, 0, c->lists - 1, 0}, {5, 1, NO_LIST, 4}, {0, 0, c->lists - 1, 9}, {2, NO_LIST, 2, 0}};
    memcpy((batch_field *)a->fields, fields, sizeof fields);
    uint32_t *offsets = (uint32_t *)a->offsets;
    offsets[0] = 0;
    for (uint32_t cell = 0; cell < c->examples * FIELDS; cell++)
        offsets[cell + 1] = offsets[cell] + ids_in_cell(t, c, cell);
    for (uint32_t i = 0; i < a->id_count; i++)
        ((uint64_t *)a->ids)[i] = (uint64_t)trial_random(t, SIZE_MAX - i, c->distinct_ids) << 40;
}

/* The first ids of the first field are cached, each in the slot of its high bits. */
static void fill_index(const find_slots_args *a) {
    index_bucket *buckets = memset((index_bucket *)a->buckets, 0, BUCKETS * sizeof *buckets);
    for (uint32_t way = 0; way < INDEX_WAYS; way++) {
        uint64_t id = (uint64_t)way << 40;
        index_bucket *b = &buckets[index_bucket_number(a->index, index_hash(id, 0))];
        b->ids[way] = id;
        b->tables[way] = 1;
        b->slots[way] = way;
    }
}

static uint32_t number_of(const find_keys_args *a, uint64_t id, uint32_t table) {
    uint32_t number = 0;
    while (number < *a->key_count && (a->keys[number].id != id || a->keys[number].table != table))
        number++;
    if (number == *a->key_count)
        a->keys[(*a->key_count)++] = (batch_key){id, table, 0};
    return number;
}

static void probe_on_host(const find_slots_args *a) {
    for (uint32_t i = 0; i < a->count; i++) {
        uint64_t way = a->keys[i].id >> 40;
        a->slots[i] = a->keys[i].table == 0 && way < INDEX_WAYS ? (uint32_t)way : NO_ROW;
    }
}

static void find_on_host(const find_keys_args *a) {
    *a->key_count = 0;
    for (uint32_t cell = 0; cell < a->examples * FIELDS; cell++)
        for (uint32_t i = a->offsets[cell]; i < a->offsets[cell + 1]; i++) {
            a->cells[i] = cell;
            a->numbers[i] = number_of(a, a->ids[i], a->fields[cell % FIELDS].table);
            a->keys[a->numbers[i]].uses++;
        }
}

/* Without `places`, it counts a sum's uses. With it, it fills the sum from its end. */
static void note_use(const sort_uses_args *a, uint32_t id, uint32_t list, uint32_t item,
                     bool places) {
    if (list == NO_LIST)
        return;
    uint32_t *offset = a->offsets + (size_t)list * a->key_count + a->numbers[id];
    *offset = places ? *offset - 1 : *offset + 1;
    if (places)
        a->items[*offset] = item;
    if (places && a->id_weights)
        a->weights[*offset] = a->id_weights[id];
}

static void note_uses(const sort_uses_args *a, bool places) {
    for (uint32_t id = a->first_id + a->id_count; id-- > a->first_id;) {
        batch_field f = a->fields[a->cells[id] % FIELDS];
        uint32_t example = a->cells[id] / FIELDS - a->first_example;
        note_use(a, id, f.vector_list, a->first_vector + example * a->vector_stride + f.column,
                 places);
        note_use(a, id, f.wide_list, a->first_logit + example, places);
    }
}

static void sort_on_host(const sort_uses_args *a) {
    size_t sums = (size_t)a->list_count * a->key_count;
    memset(a->offsets, 0, (sums + 1) * sizeof *a->offsets);
    note_uses(a, false);
    for (size_t i = 1; i <= sums; i++)
        a->offsets[i] += a->offsets[i - 1];
    note_uses(a, true);
}

static uint32_t *scratch_for(trial *t, const key_arguments *a) {
    const card_operations *card = t->backend->card;
    size_t sums = (size_t)a->sort.list_count * a->sort.key_count;
    size_t words = !card ? 0
                         : size_max(card->find_keys_words(a->find.id_count),
                                    card->sort_uses_words(a->sort.id_count, sums));
    return trial_vector(t, "scratch", ARRAY_SCRATCH, words).device;
}

static void queue(trial *t, unsigned index) {
    const key_case *c = &cases[index];
    key_arguments host, device;
    t->name = c->name;
    place_finding(t, c, &host.find, &device.find);
    host.probe = probing_after(&host.find);
    device.probe = probing_after(&device.find);
    place_probing(t, &host.probe, &device.probe);
    host.sort = sorting_after(t, c, &host.find);
    device.sort = sorting_after(t, c, &device.find);
    place_sorting(t, c, host.find.id_count, &host.sort, &device.sort);
    device.find.scratch = device.sort.scratch = scratch_for(t, &device);
    if (t->failed)
        return;
    fill_batch(t, c, &host.find);
    fill_index(&host.probe);
    trial_upload(t);
    if (t->backend->card) {
        t->backend->card->find_keys(t->stream, &device.find);
        t->backend->card->find_slots(t->stream, &device.probe);
        t->backend->card->sort_uses(t->stream, &device.sort);
    } else {
        find_on_host(&host.find);
        probe_on_host(&host.probe);
        sort_on_host(&host.sort);
    }
}

const case_list key_cases = {"keys", COUNT_OF(cases), queue};
