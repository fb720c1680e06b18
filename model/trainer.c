#include "model/trainer.h"

#include "model/initial_values.h"
#include "model/optimizer.h"
#include "model/workspace.h"

struct trainer {
    workspace work;
    model_settings *changed_settings; /* NULL while the model's hold */
    progress progress;
    transfer new_rows;
    dense_weights *next; /* what a step writes; after it is applied, what it replaced */
};

trainer *trainer_create(model *m, unsigned threads, error *err) {
    trainer *t = memory_zeroed(1, sizeof *t, err);
    if (t && workspace_init(&t->work, m, threads, true, err)) {
        t->progress = m->opened_at;
        return t;
    }
    trainer_destroy(t);
    return NULL;
}

void trainer_destroy(trainer *t) {
    if (!t)
        return;
    workspace_free(&t->work);
    transfer_free(&t->new_rows, t->work.model->device);
    model_settings_free(t->changed_settings);
    free(t);
}

progress *trainer_progress(trainer *t) {
    return &t->progress;
}

const model_settings *trainer_settings(const trainer *t) {
    return t->changed_settings ? t->changed_settings : t->work.model->settings;
}

bool trainer_change_settings(trainer *t, span json, error *err) {
    model_settings *changed = model_settings_parse(json, "the changed settings", err);
    if (!changed || !model_settings_fit(t->work.model->settings, changed, err)) {
        model_settings_free(changed);
        return false;
    }
    model_settings_free(t->changed_settings);
    t->changed_settings = changed;
    return true;
}

static uint32_t count_new_keys(const workspace *w) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < w->pass.key_count; i++)
        count += !w->found.items[i];
    return count;
}

/* The passes read a new id as zeros, as serving did. Only now does it get its starting values. */
static bool create_new_rows(trainer *t, error *err) {
    workspace *w = &t->work;
    uint32_t count = count_new_keys(w);
    size_t floats = w->pass.table_row_stride;
    if (count == 0)
        return true;
    if (!transfer_begin(&t->new_rows, w->stream,
                        transfer_room(count) + transfer_room(count * floats), err))
        return false;
    mirrored positions = transfer_take(&t->new_rows, count);
    mirrored rows = transfer_take(&t->new_rows, count * floats);
    for (uint32_t i = 0, made = 0; made < count; i++) {
        if (w->found.items[i])
            continue;
        initial_row(w->pass.network, &trainer_settings(t)->train, w->index.keys.items[i],
                    (float *)rows.host + made * floats);
        ((uint32_t *)positions.host)[made++] = i;
    }
    transfer_upload(&t->new_rows, w->stream);
    w->pass.device->copy_rows(w->stream, &(copy_rows_args){.source = rows.device,
                                                           .source_stride = floats,
                                                           .out = w->rows.device,
                                                           .out_stride = floats,
                                                           .to = positions.device,
                                                           .count = count,
                                                           .width = (uint32_t)floats});
    return true;
}

static void compute_gradients(workspace *w) {
    pass *p = &w->pass;
    p->device->logloss(w->stream, &(logloss_args){.logits = w->logits.device,
                                                  .labels = w->labels.device,
                                                  .weights = w->example_weights.device,
                                                  .scale = 1.0f / (float)p->rows,
                                                  .gradient = p->gradients[TENSOR_LOGIT],
                                                  .count = p->rows});
    pass_backward(p);
}

/* Writes only to the fetched copies of the rows and to a fresh set of dense weights. */
static void optimize(trainer *t) {
    workspace *w = &t->work;
    const pass *p = &w->pass;
    const train_settings *train = &trainer_settings(t)->train;
    uint64_t step = t->next->step = t->progress.step + 1;
    *(uint32_t *)w->not_finite.host = 0;
    if (!p->device->shares_host_memory)
        p->device->upload(w->stream, w->not_finite.device, w->not_finite.host, sizeof(uint32_t));
    p->device->optimize(w->stream,
                        &(optimize_args){.rule = optimizer_rule_at(&train->optimizer, step),
                                         .in = w->weights->values,
                                         .gradient = p->dense_gradient,
                                         .out = t->next->values,
                                         .rows = 1,
                                         .width = (uint32_t)p->network->weight_count,
                                         .not_finite = w->not_finite.device});
    p->device->optimize(
        w->stream, &(optimize_args){.rule = optimizer_rule_at(&train->embedding_optimizer, step),
                                    .in = w->rows.device,
                                    .gradient = p->table_gradient,
                                    .out = w->rows.device,
                                    .rows = p->key_count,
                                    .width = network_row_weights(p->network),
                                    .not_finite = w->not_finite.device});
    dense_weights_pack(t->next, w->stream);
}

static bool compute(trainer *t, const batch *b, error *err) {
    workspace *w = &t->work;
    bool ok = workspace_forward(w, b, err);
    if (ok)
        compute_gradients(w);
    ok = ok && create_new_rows(t, err);
    if (ok)
        optimize(t);
    return workspace_finish(w, ok, err);
}

static bool is_finite(const workspace *w) {
    for (uint32_t i = 0; i < w->pass.rows; i++)
        if (isnan(w->scores.items[i]))
            return false;
    return *(const uint32_t *)w->not_finite.host == 0;
}

static void update_facts(workspace *w, uint32_t time) {
    const uint32_t *uses = w->by_key.offsets.host;
    for (uint32_t i = 0; i < w->pass.key_count; i++) {
        size_t count = (size_t)w->facts.items[i].count + uses[i + 1] - uses[i];
        w->facts.items[i] = (row_facts){(uint32_t)size_min(count, UINT32_MAX), time};
    }
}

static void swap_weights(void *context) {
    trainer *t = context;
    dense_weights *replaced = t->work.model->weights;
    t->work.model->weights = t->next;
    t->next = replaced;
}

static bool apply(trainer *t, const batch *b, uint32_t time, error *err) {
    workspace *w = &t->work;
    update_facts(w, time);
    row_update update = {w->index.keys.items, w->pass.key_count, w->facts.items, w->rows,
                         .action = {swap_weights, t}};
    if (!row_cursor_update(w->cursor, &update, err))
        return false;
    t->progress.step++;
    t->progress.rows += count_new_keys(w);
    t->progress.counts.examples_learned += b->rows;
    for (uint32_t i = 0; i < b->rows; i++)
        t->progress.counts.clicks_learned += b->labels.items[i] > 0.0f;
    return true;
}

bool trainer_step(trainer *t, const batch *b, uint32_t time, step_result *result, error *err) {
    t->next = dense_pool_take(&t->work.model->pool, err);
    bool ok = t->next && compute(t, b, err);
    *result = (step_result){t->work.scores.items, ok && is_finite(&t->work)};
    if (result->applied) {
        ok = apply(t, b, time, err);
    } else if (ok) {
        t->progress.counts.steps_skipped++;
        t->progress.counts.examples_skipped += b->rows;
    }
    dense_weights_unpin(t->next);
    return ok;
}

bool trainer_needs_commit(const trainer *t) {
    return row_tiers_needs_commit(t->work.model->tiers);
}

bool trainer_freeze(trainer *t, model_commit *commit, error *err) {
    model *m = t->work.model;
    char *json = strdup(trainer_settings(t)->json);
    if (!json)
        return fail_errno(err, "cannot begin a commit");
    /* Only this thread swaps the weights, so it needs no lock to pin them. */
    *commit = (model_commit){dense_weights_pin(m->weights), t->progress, json};
    row_tiers_freeze(m->tiers);
    return true;
}

bool trainer_commit(trainer *t, error *err) {
    model_commit commit = {0};
    bool ok = trainer_freeze(t, &commit, err) && model_write_commit(t->work.model, &commit, err);
    model_commit_drop(&commit);
    return ok;
}
