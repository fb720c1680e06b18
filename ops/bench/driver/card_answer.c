#include "ops/bench/driver/card_answer.h"

#include "cache/internal.h"
#include "model/scoring/card_keys.h"
#include "ops/bench/recorder/counts.h"

void card_answer_free(card_answer *a) {
    encoder_destroy(a->encoder);
    batch_free(&a->examples);
    batch_index_free(&a->index);
    free(a->entries.items);
    free(a->bytes.items);
}

static bool find_keys(card_answer *a, const model *m, const columns *input, error *err) {
    if (!a->encoder) {
        a->examples = batch_empty(m->settings);
        a->encoder = encoder_create(m->settings, (feature_observer){0}, err);
    }
    a->examples.count = 0;
    return a->encoder && encoder_append(a->encoder, input, &a->examples, err) &&
           batch_index_build(&a->index, m->settings, &a->examples, err);
}

static void fill(key_answer answer, uint32_t *slots, const card_answer *a, cache_index *index) {
    batch_key *keys = answer.keys.host;
    cache_index_find(index, a->index.keys.items, a->index.keys.count, false, a->entries.items);
    *(uint32_t *)answer.key_count.host = (uint32_t)a->index.keys.count;
    for (size_t i = 0; i < a->index.keys.count; i++) {
        row_key key = a->index.keys.items[i];
        cache_entry entry = a->entries.items[i];
        keys[i] = (batch_key){key.id, key.table, 0};
        slots[i] = entry.cached && !entry.absent ? entry.slot : NO_ROW;
    }
    for (size_t i = 0; i < batch_id_count(&a->examples); i++)
        keys[a->index.numbers.items[i]].uses++;
}

bool card_answer_give(card_answer *a, model *m, const columns *input, error *err) {
    recorder_answer_function *give = m->device->card ? recorder_answerer() : NULL;
    if (!give)
        return true;
    if (!find_keys(a, m, input, err))
        return false;
    if (!card_keys_suit(&(pass){.network = m->network, .device = m->device}, &a->examples))
        return true;
    size_t ids = batch_id_count(&a->examples), room = key_answer_room(ids) + transfer_room(ids);
    if (!array_reserve(&a->bytes, room, err) || !array_reserve(&a->entries, ids, err))
        return false;
    transfer layout = {a->bytes.items, .device = {a->bytes.items, .capacity = room}};
    key_answer answer = key_answer_take(&layout, ids);
    fill(answer, transfer_take(&layout, a->index.keys.count).host, a, m->tiers->index);
    give(layout.host, layout.used);
    return true;
}
