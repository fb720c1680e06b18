#include "model/scoring/card_keys.h"

enum { MOST_IDS = 1 << 20, MOST_USES = 1 << 14 };

#define WORDS_OF(type) (sizeof(type) / sizeof(uint32_t))

key_answer key_answer_take(transfer *t, size_t ids) {
    key_answer answer = {.key_count = transfer_take(t, 1)};
    answer.keys = transfer_take(t, ids * WORDS_OF(batch_key));
    return answer;
}

size_t key_answer_room(size_t ids) {
    return transfer_room(1) + transfer_room(ids * WORDS_OF(batch_key));
}

void card_keys_free(card_keys *k, const backend *device) {
    transfer_free(&k->asked, device);
    transfer_free(&k->answered, device);
    transfer_free(&k->probed, device);
    device_buffer_free(&k->of_ids, device);
    device_buffer_free(&k->of_part, device);
}

bool card_keys_suit(const pass *p, const batch *b) {
    return p->device->card && p->network->domain_count == FIRST_HISTORY &&
           batch_id_count(b) <= MOST_IDS;
}

static bool make_room(card_keys *k, const pass *p, const batch *b, error *err) {
    size_t ids = batch_id_count(b), words = 2 * ids + p->device->card->find_keys_words(ids);
    size_t asked = batch_index_room(b) + transfer_room(ids * WORDS_OF(uint64_t)) +
                   transfer_room(b->fields * WORDS_OF(batch_field));
    return transfer_begin(&k->asked, p->stream, asked, err) &&
           transfer_begin(&k->answered, p->stream, key_answer_room(ids), err) &&
           transfer_begin(&k->probed, p->stream, transfer_room(ids), err) &&
           device_buffer_reserve(&k->of_ids, p->stream, words * sizeof(uint32_t), err);
}

static find_keys_args upload_ids(card_keys *k, const pass *p, const batch *b) {
    uint32_t ids = (uint32_t)batch_id_count(b), *cells = k->of_ids.data, *numbers = cells + ids;
    mirrored fields = transfer_take(&k->asked, b->fields * WORDS_OF(batch_field));
    mirrored raw = transfer_put(&k->asked, b->ids.items, ids * WORDS_OF(uint64_t));
    for (uint32_t place = 0; place < b->fields; place++)
        ((batch_field *)fields.host)[place] = part_field(p->network, place);
    k->by_field = batch_list_cells(p->network->settings, b, &k->asked);
    transfer_upload(&k->asked, p->stream);
    k->by_field.items.device = numbers;
    k->fields = fields.device;
    k->cells = cells;
    k->answer = key_answer_take(&k->answered, ids);
    return (find_keys_args){.offsets = k->by_field.offsets.device,
                            .ids = raw.device,
                            .fields = k->fields,
                            .examples = b->count,
                            .field_count = b->fields,
                            .id_count = ids,
                            .cells = cells,
                            .numbers = numbers,
                            .key_count = k->answer.key_count.device,
                            .keys = k->answer.keys.device,
                            .scratch = numbers + ids};
}

/* A request may wait for the cache's lock behind a writer, so only this short part holds it. */
static bool find_slots(card_keys *k, stream *s, row_cursor *cursor, uint32_t count, error *err) {
    k->slots = transfer_take(&k->probed, count);
    find_slots_args args = {k->answer.keys.device, count, .buckets = row_probe_buckets(cursor),
                            .slots = k->slots.device};
    bool ok = row_probe_begin(cursor, &args.index, err);
    if (ok) {
        s->backend->card->find_slots(s, &args);
        transfer_download(&k->probed, s);
        ok = s->backend->synchronize(s, err);
    }
    row_probe_end_before_fetch(cursor);
    return ok;
}

static bool suits_the_sort(const batch_key *keys, uint32_t count, uint32_t ids) {
    for (uint32_t i = 0; ids > MOST_USES && i < count; i++)
        if (keys[i].uses > MOST_USES)
            return false;
    return true;
}

bool card_keys_find(card_keys *k, const pass *p, row_cursor *cursor, const batch *b,
                    batch_index *index, bool *is_done, error *err) {
    if (!make_room(k, p, b, err))
        return false;
    find_keys_args args = upload_ids(k, p, b);
    p->device->card->find_keys(p->stream, &args);
    transfer_download(&k->answered, p->stream);
    if (!p->device->synchronize(p->stream, err))
        return false;
    uint32_t count = *(const uint32_t *)k->answer.key_count.host;
    if (count > args.id_count)
        return fail(err, ERROR_FAILED, "the GPU found %u keys among %u ids", count, args.id_count);
    *is_done = suits_the_sort(k->answer.keys.host, count, args.id_count);
    return !*is_done || (batch_index_take_keys(index, k->answer.keys.host, count, err) &&
                         find_slots(k, p->stream, cursor, count, err));
}

bool card_keys_sort(card_keys *k, const batch_part *part, pass *p, error *err) {
    const network *n = p->network;
    const batch *b = part->batch;
    const uint32_t *cells = batch_cell(b, part->first, 0);
    size_t ids = cells[(size_t)part->count * b->fields] - cells[0];
    size_t lists = n->widths.count + 1, sums = lists * p->key_count;
    size_t words = sums + 1 + 4 * ids + p->device->card->sort_uses_words(ids, sums);
    if (!device_buffer_reserve(&k->of_part, p->stream, words * sizeof(uint32_t), err))
        return false;
    uint32_t *offsets = k->of_part.data, *items = offsets + sums + 1;
    float *weights = k->by_field.weights.device ? (float *)(items + 2 * ids) : NULL;
    p->device->card->sort_uses(
        p->stream,
        &(sort_uses_args){.cells = k->cells,
                          .numbers = k->by_field.items.device,
                          .id_weights = k->by_field.weights.device,
                          .fields = k->fields,
                          .field_count = b->fields,
                          .key_count = p->key_count,
                          .list_count = (uint32_t)lists,
                          .first_example = part->first,
                          .first_id = cells[0],
                          .id_count = (uint32_t)ids,
                          .first_vector = part_gradient_place(p, (slice){.tensor = n->vectors}, 0),
                          .vector_stride = n->tensors[n->vectors].width,
                          .first_logit = part_gradient_place(p, LOGIT, 0),
                          .offsets = offsets,
                          .items = items,
                          .weights = weights,
                          .scratch = items + 4 * ids});
    p->by_key = (sparse_index){offsets, items, weights};
    return true;
}
