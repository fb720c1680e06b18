#include "model/scoring/card_scoring.h"

bool card_scoring_init(card_scoring *c, workspace *w, error *err) {
    if (!graphs_record(&c->graphs, w->model, w->stream, err))
        return false;
    size_t ids = c->graphs.most_ids;
    return c->graphs.count == 0 ||
           (row_probe_prepare(w->cursor, ids, err) &&
            transfer_begin(&c->patch, w->stream, 2 * transfer_room(ids), err));
}

void card_scoring_free(card_scoring *c, const backend *device) {
    graphs_free(&c->graphs, device);
    transfer_free(&c->patch, device);
    free(c->keys.items);
    free(c->rows_of_keys.items);
    free(c->sample.items);
}

/* Shared ids are those of example 0 alone, so a request counts once for them. */
static void sample_example(card_scoring *c, const model_settings *settings, const batch *b,
                           uint32_t example) {
    const uint32_t *cell = b->offsets.items + (size_t)example * b->fields;
    for (uint32_t place = 0; place < b->fields; place++, cell++)
        for (uint32_t i = cell[0]; i < cell[1]; i++)
            c->sample.items[c->sample.count++] =
                (row_key){b->ids.items[i], settings->fields.items[place]->table_number};
}

/* The gaps are random, or requests of one size would always have the same places sampled. */
static void note_uses(card_scoring *c, workspace *w, const batch *b) {
    error ignored; /* the cache does without this sample */
    if (!row_probe_wants_uses(w->cursor) || !array_reserve(&c->sample, batch_id_count(b), &ignored))
        return;
    c->sample.count = 0;
    for (; c->next_sampled < b->count;
         c->next_sampled += 1 + hash_mix(++c->draws) % (2 * USES_PER_SAMPLE - 1))
        sample_example(c, w->model->settings, b, c->next_sampled);
    c->next_sampled -= b->count;
    row_probe_note_uses(w->cursor, c->sample.items, c->sample.count);
}

/* Begins a probe, even if it fails. */
static bool first_pass(card_scoring *c, workspace *w, const batch *b, error *err) {
    model *m = w->model;
    index_shape index;
    graphs_stage(&c->graphs, b);
    bool ok = row_probe_begin(w->cursor, &index, err) &&
              fixed_weights_catch_up(&m->for_graphs, m->weights, w->stream, err);
    c->step = m->weights->step;
    if (ok) {
        graphs_replay(&c->graphs, index, batch_id_count(b));
        note_uses(c, w, b);
    }
    return workspace_wait(w, ok, err);
}

/* Finds the distinct keys of the ids that missed. */
static bool list_misses(card_scoring *c, workspace *w, const batch *b, probe_misses *misses,
                        error *err) {
    const uint8_t *statuses = graphs_statuses(&c->graphs);
    size_t ids = batch_id_count(b);
    c->all_hit = !memchr(statuses, ID_MISSED, ids);
    misses->hits = ids;
    if (c->all_hit)
        return true;
    static_assert(ID_FOUND == 0, "the statuses pick the missed ids");
    if (!batch_index_build_some(&w->index, w->model->settings, b, statuses, err) ||
        !array_reserve(&w->found, w->index.keys.count + 1, err) ||
        !array_reserve(&c->rows_of_keys, w->index.keys.count, err) ||
        !array_reserve(&c->keys, ids, err))
        return false;
    uint32_t count = (uint32_t)w->index.keys.count, uses = 0;
    for (size_t i = 0; i < ids; i++)
        c->keys.items[i] = statuses[i] == ID_MISSED ? w->index.numbers.items[uses++] : count;
    w->found.items[count] = true;
    *misses = (probe_misses){ids - uses, w->index.keys.items, count, w->found.items,
                             .rows = c->rows_of_keys.items};
    return true;
}

static bool second_pass(card_scoring *c, workspace *w, size_t ids, const probe_misses *misses,
                        error *err) {
    size_t most = ids - misses->hits;
    if (!transfer_begin(&c->patch, w->stream, 2 * transfer_room(most), err))
        return false;
    mirrored from = transfer_take(&c->patch, most), to = transfer_take(&c->patch, most);
    uint32_t count = 0;
    for (uint32_t i = 0; i < ids; i++) {
        uint32_t key = c->keys.items[i];
        if (key == misses->count || !misses->found[key])
            continue;
        ((uint32_t *)from.host)[count] = misses->rows[key];
        ((uint32_t *)to.host)[count++] = i;
    }
    transfer_upload(&c->patch, w->stream);
    w->model->device->copy_rows(
        w->stream, &(copy_rows_args){.source = misses->values,
                                     .source_stride = row_store_shape(w->model->store).floats,
                                     .from = from.device,
                                     .out = c->graphs.id_rows.data,
                                     .out_stride = (size_t)c->graphs.lookup.row_quads * QUAD,
                                     .to = to.device,
                                     .count = count,
                                     .width = row_weight_count(w->model->settings)});
    graphs_repeat(&c->graphs, w->weights);
    return true;
}

bool card_scoring_run(card_scoring *c, workspace *w, const batch *b, error *err) {
    error later; /* the first failure is the one to report */
    probe_misses misses = {0};
    if (!workspace_expect(w, b->count, err))
        return false;
    bool ok = first_pass(c, w, b, err) && list_misses(c, w, b, &misses, err);
    w->weights = misses.count > 0 ? dense_weights_pin(w->model->weights) : NULL;
    ok = row_probe_end(w->cursor, &misses, ok ? err : &later) && ok;
    if (ok && misses.count > 0 && memchr(misses.found, true, misses.count))
        ok = workspace_wait(w, second_pass(c, w, batch_id_count(b), &misses, err), err);
    workspace_end(w, ok ? graphs_logits(&c->graphs) : NULL);
    return ok;
}
