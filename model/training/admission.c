#include "model/training/admission.h"

static uint64_t tag_of(const admission *a, row_key key) {
    return sighting_tag(a->table_hashes[key.table], key.id);
}

bool admission_init(admission *a, const model *m, error *err) {
    const model_settings *s = m->settings;
    a->table_hashes = memory_zeroed(s->tables.count, sizeof *a->table_hashes, err);
    if (!a->table_hashes)
        return false;
    for (size_t i = 0; i < s->tables.count; i++)
        a->table_hashes[i] = hash_bytes(s->tables.items[i].name, strlen(s->tables.items[i].name));
    transaction t = {0};
    sighting_list stored = {0};
    bool ok = transaction_read(&t, row_store_database(m->store), err) &&
              sightings_get(m->store, &t, m->opened_at.ids_waiting, &stored, err) &&
              sighting_table_init(&a->seen, s->train.admit_memory, stored, err);
    transaction_end(&t);
    free(stored.items);
    return ok;
}

void admission_free(admission *a) {
    sighting_table_free(&a->seen);
    free(a->table_hashes);
    free(a->refused.items);
}

bool admission_resize(admission *a, size_t bytes, error *err) {
    sighting_list list;
    sighting_table resized;
    bool ok = sighting_table_list(&a->seen, &list, err) &&
              sighting_table_init(&resized, bytes, list, err);
    free(list.items);
    if (ok) {
        sighting_table_free(&a->seen);
        a->seen = resized;
    }
    return ok;
}

bool admission_decide(admission *a, workspace *w, uint32_t admit_after, error *err) {
    if (!array_reserve(&a->refused, w->pass.key_count, err))
        return false;
    a->admitted = 0;
    for (uint32_t i = 0; i < w->pass.key_count; i++) {
        bool is_new = !w->found.items[i];
        uint32_t *count = &w->facts.items[i].count;
        if (is_new)
            *count += sighting_table_get(&a->seen, tag_of(a, w->index.keys.items[i]));
        a->refused.items[i] = is_new && *count < admit_after;
        a->admitted += is_new && !a->refused.items[i];
    }
    return true;
}

/* The admitted go first, so that no waiting id is dropped while they still take up room. */
void admission_keep(admission *a, const workspace *w) {
    const row_key *keys = w->index.keys.items;
    for (uint32_t i = 0; i < w->pass.key_count; i++)
        if (!w->found.items[i] && !a->refused.items[i])
            admission_forget(a, keys[i]);
    for (uint32_t i = 0; i < w->pass.key_count; i++)
        if (a->refused.items[i])
            sighting_table_set(&a->seen, tag_of(a, keys[i]), w->facts.items[i].count);
}

void admission_forget(admission *a, row_key key) {
    sighting_table_set(&a->seen, tag_of(a, key), 0);
}
