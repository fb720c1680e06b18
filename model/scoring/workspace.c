#include "model/scoring/workspace.h"

#include "kernels/card.h"
#include "model/network/layers/layers.h"

#include <assert.h>

/* A GPU stream sets cuBLAS up at its first product, which is slow and can run out of memory.
 * Scoring one blank example has that happen before a model serves, not in its first request. */
static bool rehearse(workspace *w, error *err) {
    batch blank = batch_empty(w->model->settings);
    bool ok = batch_reserve(&blank, 1, 0, err);
    if (ok) {
        blank.count = 1;
        memset(blank.offsets.items, 0, (blank.fields + 1) * sizeof(uint32_t));
        memset(blank.numbers.items, 0, blank.numbers_per_example * sizeof(float));
        blank.labels.items[0] = blank.weights.items[0] = 0.0f;
        w->given = (step_inputs){blank.weights.items, blank.weights.items, 1};
        ok = workspace_finish(w, workspace_forward(w, &blank, err), err);
    }
    batch_free(&blank);
    return ok;
}

bool workspace_init(workspace *w, model *m, unsigned threads, workspace_use use, error *err) {
    const card_operations *card = m->device->card;
    w->model = m;
    w->training = use == FOR_TRAINING;
    w->threads = threads;
    w->precision = m->pool.precision;
    w->stream = card && use == FOR_REQUESTS ? card->urgent_stream_create(m->device, err)
                                            : m->device->stream_create(m->device, threads, err);
    w->cursor = w->stream ? row_cursor_create(m->tiers, w->stream, err) : NULL;
    w->shards = (sharding){row_store_team(m->store), .stream = w->stream};
    w->pass =
        (pass){.network = m->network, .device = m->device, .stream = w->stream, .threads = threads};
    return w->cursor && rehearse(w, err);
}

void workspace_free(workspace *w) {
    const backend *device = w->model->device;
    if (w->stream)
        device->stream_destroy(w->stream);
    row_cursor_destroy(w->cursor);
    transfer_free(&w->input, device);
    transfer_free(&w->later_part, device);
    transfer_free(&w->output, device);
    device_buffer_free(&w->rows, device);
    device_buffer_free(&w->pass.memory, device);
    sharding_free(&w->shards, device);
    card_keys_free(&w->on_card, device);
    batch_index_free(&w->index);
    free(w->found.items);
    free(w->scores.items);
    free(w->facts.items);
}

static bool reserve_part(workspace *w, const batch_part *part, error *err) {
    part_count_rows(part, &w->pass);
    w->pass.packs_weights = w->precision != w->model->pool.precision;
    return pass_reserve(&w->pass, w->training, err);
}

static bool stage_part(workspace *w, const batch_part *part, transfer *input, error *err) {
    const batch *b = part->batch;
    const uint32_t *offsets = w->by_field.offsets.device;
    w->pass.by_field = (sparse_index){offsets + (size_t)part->first * b->fields,
                                      w->by_field.items.device, w->by_field.weights.device};
    w->pass.shared_offsets = b->shares_context ? offsets : NULL;
    w->pass.values[TENSOR_NUMBERS] =
        (float *)w->numbers.device + (size_t)part->first * b->numbers_per_example;
    part_list(part, &w->pass, input);
    return !w->card_has_keys || card_keys_sort(&w->on_card, part, &w->pass, err);
}

static bool index_keys(workspace *w, const batch_part *first, error *err) {
    const team *ranks = w->shards.ranks;
    const batch *b = first->batch;
    w->card_has_keys = false;
    if (first->training && !ranks && card_keys_suit(&w->pass, b) &&
        !card_keys_find(&w->on_card, &w->pass, w->cursor, b, &w->index, &w->card_has_keys, err))
        return false;
    if ((!w->card_has_keys && !batch_index_build(&w->index, w->model->settings, b, err)) ||
        (ranks && !sharding_plan(&w->shards, &w->index, b, size_max(first->group_size, 1), err)))
        return false;
    w->own_keys = ranks ? sharding_keys_of(&w->shards, ranks->rank)
                        : (item_range){0, (uint32_t)w->index.keys.count};
    return true;
}

static bool stage_input(workspace *w, batch_part *first, error *err) {
    const batch *b = first->batch;
    if (!index_keys(w, first, err) || !reserve_part(w, first, err))
        return false;
    first->keys = w->card_has_keys ? NULL : w->index.numbers.items;
    w->pass.key_count = (uint32_t)w->index.keys.count;
    size_t numbers = (size_t)b->count * b->numbers_per_example;
    size_t room = transfer_room(numbers) + batch_index_room(b) + part_list_room(first, &w->pass) +
                  transfer_room(w->own_keys.count);
    if (w->training)
        room += 2 * transfer_room(b->count) + transfer_room(w->given.constant_count);
    if (!transfer_begin(&w->input, w->stream, room, err))
        return false;
    w->by_field = w->card_has_keys ? w->on_card.by_field
                                   : batch_index_list(&w->index, w->model->settings, b, &w->input);
    w->numbers = transfer_put(&w->input, b->numbers.items, numbers);
    if (w->training) {
        w->labels = transfer_put(&w->input, b->labels.items, b->count);
        w->example_weights = transfer_put(&w->input, w->given.example_weights, b->count);
        w->constants = transfer_put(&w->input, w->given.constants, w->given.constant_count);
    }
    return first->count == 0 || stage_part(w, first, &w->input, err);
}

/* Training fetches whole rows and steps them in place. Scoring needs only their weights. */
static bool place_output(workspace *w, uint32_t examples, error *err) {
    pass *p = &w->pass;
    p->table_row_stride = w->training ? row_store_shape(w->model->store).floats
                                      : row_weight_count(w->model->settings);
    size_t row_floats = size_max(p->key_count, 1) * p->table_row_stride;
    size_t room = transfer_room(examples);
    if (w->training)
        room += 2 * transfer_room(examples) + transfer_room(1);
    if (!device_buffer_reserve(&w->rows, w->stream, row_floats * sizeof(float), err) ||
        !transfer_begin(&w->output, w->stream, room, err))
        return false;
    w->logits = transfer_take(&w->output, examples);
    if (w->training) {
        w->training_logits = transfer_take(&w->output, examples);
        w->judged_logits = transfer_take(&w->output, examples);
        w->not_finite = transfer_take(&w->output, 1);
    }
    p->table_rows = w->rows.data;
    return true;
}

static void pin_weights(void *context) {
    workspace *w = context;
    w->pass.weights = w->weights = dense_weights_pin(w->model->weights);
}

mirrored workspace_own_rows(const workspace *w) {
    float *own = (float *)w->rows.data + w->own_keys.first * w->pass.table_row_stride;
    return (mirrored){w->model->device->shares_host_memory ? own : NULL, own};
}

/* Of other ranks' keys, only the facts of new ones matter, and those start from zeros. */
static bool borrow_rows(workspace *w, error *err) {
    item_range own = w->own_keys;
    for (uint32_t i = 0; w->training && i < w->pass.key_count; i++)
        if (i - own.first >= own.count)
            w->facts.items[i] = (row_facts){0};
    key_matrix rows = {w->model->device, w->rows.data, w->pass.table_row_stride,
                       row_weight_count(w->model->settings)};
    return sharding_lend_rows(&w->shards, rows, w->found.items, err);
}

static bool fetch_rows(workspace *w, error *err) {
    size_t room = size_max(w->pass.key_count, 1), first = w->own_keys.first;
    if (!array_reserve(&w->found, room, err) ||
        (w->training && !array_reserve(&w->facts, room, err)))
        return false;
    row_fetch fetch = {.keys = w->index.keys.items + first,
                       .count = w->own_keys.count,
                       .input = &w->input,
                       .out = workspace_own_rows(w).device,
                       .width = (uint32_t)w->pass.table_row_stride,
                       .found = w->found.items + first,
                       .facts = w->training ? w->facts.items + first : NULL,
                       .action = {pin_weights, w},
                       .probed = w->card_has_keys ? w->on_card.slots.host : NULL};
    return row_cursor_fetch(w->cursor, &fetch, err) && (!w->shards.ranks || borrow_rows(w, err));
}

bool workspace_expect(workspace *w, uint32_t examples, error *err) {
    assert(examples > 0 && !w->weights);
    /* A failed stream would pass its failure to the cache's stream, and so to every other user. */
    if (w->stream_failed)
        return fail(err, ERROR_FAILED, "the device has failed earlier; restart clickd");
    w->scores.count = examples;
    return array_reserve(&w->scores, examples, err);
}

bool workspace_begin(workspace *w, batch_part *first, error *err) {
    if (!workspace_expect(w, first->batch->count, err) || !stage_input(w, first, err) ||
        !place_output(w, first->batch->count, err) || !fetch_rows(w, err))
        return false;
    standardize_numbers(&w->pass, w->numbers.device, first->batch->count);
    return true;
}

bool workspace_move_on(workspace *w, const batch_part *next, error *err) {
    assert(w->weights && next->count > 0);
    if (!w->model->device->synchronize(w->stream, err) || !reserve_part(w, next, err) ||
        !transfer_begin(&w->later_part, w->stream, part_list_room(next, &w->pass), err) ||
        !stage_part(w, next, &w->later_part, err))
        return false;
    transfer_upload(&w->later_part, w->stream);
    return true;
}

void workspace_score_part(workspace *w, precision_kind precision, mirrored logits) {
    w->pass.mode = (pass_mode){.precision = precision};
    w->pass.values[TENSOR_LOGIT] = (float *)logits.device + w->pass.first_example;
    pass_forward(&w->pass);
}

bool workspace_forward(workspace *w, const batch *b, error *err) {
    batch_part part = first_scored_part(b, w->shards.ranks, &w->pass, w->threads);
    if (!workspace_begin(w, &part, err))
        return false;
    if (part.count > 0)
        workspace_score_part(w, w->precision, w->logits);
    while (next_micro_batch(&part)) {
        if (!workspace_move_on(w, &part, err))
            return false;
        workspace_score_part(w, w->precision, w->logits);
    }
    return true;
}

uint32_t workspace_new_keys(const workspace *w) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < w->own_keys.count; i++)
        count += !w->found.items[w->own_keys.first + i];
    return count;
}

bool workspace_wait(workspace *w, bool ok, error *err) {
    error later; /* the first failure is the one to report */
    w->stream_failed = !w->model->device->synchronize(w->stream, ok ? err : &later);
    return ok && !w->stream_failed;
}

void workspace_end(workspace *w, const float *logits) {
    dense_weights_unpin(w->weights);
    w->weights = NULL;
    for (uint32_t i = 0; logits && i < w->scores.count; i++)
        w->scores.items[i] = is_finite_float(logits[i]) ? sigmoid(logits[i]) : NAN;
}

bool workspace_finish(workspace *w, bool ok, error *err) {
    if (ok)
        transfer_download(&w->output, w->stream);
    ok = workspace_wait(w, ok, err) &&
         (!w->shards.ranks || sharding_pool_examples(&w->shards, w->logits.host, err));
    workspace_end(w, ok ? w->logits.host : NULL);
    return ok;
}
