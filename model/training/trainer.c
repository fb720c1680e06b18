#include "model/training/trainer.h"

#include "model/training/admission.h"
#include "model/training/expiry.h"
#include "model/training/step.h"

#include <assert.h>

enum { STEPS_BEFORE_THE_SCALE_DOUBLES = 2000 };

/* A step between trainer_compute and trainer_apply. */
typedef struct {
    const batch *examples; /* NULL while there is no such step */
    step_outcome outcome;
    loss_scaling scaling;
    bool fell_back; /* from fp16 to fp32 */
} computed_step;

/* A commit that a thread of its own writes, once. All zeros is none. */
typedef struct {
    thread writer;
    model *model;
    model_commit commit;
    bool failed;
    error cause;
} background_commit;

struct trainer {
    workspace work;
    model_settings *changed_settings; /* NULL while the model's own settings apply */
    progress progress;
    bool wants_scores;
    computed_step computed;
    step_memory memory;
    step_pace pace;
    admission admission;
    sweep_memory sweep;
    dense_weights *next; /* what a step writes; after it is applied, what it replaced */
    background_commit committing;
};

/* Once a commit has failed, this always fails: the rows of that commit are still sealed. */
static bool background_commit_wait(background_commit *b, error *err) {
    thread_join(&b->writer);
    if (b->failed)
        *err = b->cause;
    return !b->failed;
}

static void drop_computed_step(trainer *t) {
    dense_weights_unpin(t->next);
    t->next = NULL;
    t->computed = (computed_step){0};
}

trainer *trainer_create(model *m, unsigned threads, error *err) {
    trainer *t = memory_zeroed(1, sizeof *t, err);
    if (t && workspace_init(&t->work, m, threads, FOR_TRAINING, err) &&
        admission_init(&t->admission, m, err) && step_pace_init(&t->pace, m, err)) {
        t->progress = m->opened_at;
        t->progress.ids_waiting = t->admission.seen.count;
        t->wants_scores = true;
        return t;
    }
    trainer_destroy(t);
    return NULL;
}

void trainer_destroy(trainer *t) {
    if (!t)
        return;
    error ignored;
    background_commit_wait(&t->committing, &ignored);
    drop_computed_step(t);
    workspace_free(&t->work);
    step_memory_free(&t->memory, t->work.model->device);
    step_pace_free(&t->pace);
    admission_free(&t->admission);
    sweep_memory_free(&t->sweep);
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
    if (!changed || !model_settings_fit(t->work.model->settings, changed, SAME_ENCODING, err) ||
        !admission_resize(&t->admission, changed->train.admit_memory, err)) {
        model_settings_free(changed);
        return false;
    }
    drop_computed_step(t);
    model_settings_free(t->changed_settings);
    t->changed_settings = changed;
    t->progress.ids_waiting = t->admission.seen.count;
    if (changed->train.expire_after == 0)
        t->progress.expiry = (expiry_state){0};
    return true;
}

void trainer_want_scores(trainer *t, bool wanted) {
    t->wants_scores = wanted;
}

static void note_uses(row_facts *facts, uint32_t uses, uint32_t time) {
    *facts = (row_facts){(uint32_t)size_min((size_t)facts->count + uses, UINT32_MAX), time};
}

static void update_facts(workspace *w, const batch *b, uint32_t time) {
    row_facts *facts = w->facts.items;
    const batch_key *counted = w->on_card.answer.keys.host;
    if (w->card_has_keys)
        for (size_t i = 0; i < w->index.keys.count; i++)
            note_uses(&facts[i], counted[i].uses, time);
    else
        for (size_t i = 0, ids = batch_id_count(b); i < ids; i++)
            note_uses(&facts[w->index.numbers.items[i]], 1, time);
}

static void swap_weights(void *context) {
    trainer *t = context;
    dense_weights *replaced = t->work.model->weights;
    t->work.model->weights = t->next;
    t->next = replaced;
}

/* Settles the rows' facts, and which rows come and go. Changes nothing that outlasts the step. */
static bool plan_rows(trainer *t, const batch *b, uint32_t time, expiry_state *expiry, error *err) {
    workspace *w = &t->work;
    const train_settings *train = &trainer_settings(t)->train;
    *expiry = expiry_advanced(t->progress.expiry, time, train->expire_after);
    update_facts(w, b, expiry->now > 0 ? (uint32_t)expiry->now : time);
    if (!admission_decide(&t->admission, w, train->admit_after, err))
        return false;
    sweep s = {w->model->tiers, &t->progress, train->expire_after, &w->index,
               t->admission.admitted};
    return expiry_sweep(&s, expiry, &t->sweep, err);
}

static bool update_rows(trainer *t, error *err) {
    workspace *w = &t->work;
    uint32_t first = w->own_keys.first;
    row_update update = {.keys = w->index.keys.items + first,
                         .count = w->own_keys.count,
                         .facts = w->facts.items + first,
                         .rows = workspace_own_rows(w),
                         .action = {swap_weights, t},
                         .left_out = t->admission.refused.items + first,
                         .removed = t->sweep.idle.items,
                         .removed_count = (uint32_t)t->sweep.idle.count,
                         .as_fetched = true};
    return row_cursor_update(w->cursor, &update, err);
}

static bool store_step(trainer *t, const batch *b, uint32_t time, error *err) {
    expiry_state expiry;
    if (!plan_rows(t, b, time, &expiry, err) || !update_rows(t, err))
        return false;
    admission_keep(&t->admission, &t->work);
    step_pace_keep(&t->pace, b, t->memory.judged_scores.items, &t->progress.pace);
    t->progress.step++;
    t->progress.rows = t->progress.rows + t->admission.admitted - t->sweep.idle.count;
    t->progress.ids_waiting = t->admission.seen.count;
    t->progress.expiry = expiry;
    t->progress.counts.rows_expired += t->sweep.idle.count;
    t->progress.counts.examples_learned += b->count;
    for (uint32_t i = 0; i < b->count; i++)
        t->progress.counts.clicks_learned += b->labels.items[i] > 0.0f;
    return true;
}

static loss_scaling scaling_after(loss_scaling scaling, step_outcome outcome) {
    if (outcome == STEP_UPDATE_OVERFLOWS && scaling.scale > 1)
        return (loss_scaling){.scale = scaling.scale / 2};
    if (outcome == STEP_FINITE && ++scaling.steps >= STEPS_BEFORE_THE_SCALE_DOUBLES)
        return (loss_scaling){.scale =
                                  (uint64_t)fmin(2 * (double)scaling.scale, LARGEST_LOSS_SCALE)};
    return scaling;
}

/* A lower scale cures a gradient that overflows fp16. Only fp32 cures an activation that does. */
static bool compute_in_fp16(step *s, const batch *b, computed_step *done, error *err) {
    if (done->scaling.scale == 0)
        done->scaling.scale = (uint64_t)s->settings->train.loss_scale;
    s->loss_scale = (double)done->scaling.scale;
    if (!step_compute(s, b, &done->outcome, err))
        return false;
    done->fell_back = done->outcome == STEP_FORWARD_OVERFLOWS ||
                      (done->outcome == STEP_UPDATE_OVERFLOWS && done->scaling.scale == 1);
    done->scaling = scaling_after(done->scaling, done->outcome);
    s->precision = PRECISION_FP32;
    s->loss_scale = 1;
    return !done->fell_back || step_compute(s, b, &done->outcome, err);
}

static bool compute_step(trainer *t, const batch *b, error *err) {
    computed_step *done = &t->computed;
    const model_settings *settings = trainer_settings(t);
    step s = {&t->work,        &t->memory,
              settings,        &t->pace,
              t->next,         settings->train.precision,
              .loss_scale = 1, .wants_scores = t->wants_scores};
    t->next->step = t->progress.step + 1;
    done->scaling = t->progress.loss_scale;
    if (!step_pace_plan(&t->pace, &t->progress, &settings->train, b, err))
        return false;
    return s.precision == PRECISION_FP16 ? compute_in_fp16(&s, b, done, err)
                                         : step_compute(&s, b, &done->outcome, err);
}

static void count_step(trainer *t, const batch *b, const computed_step *done) {
    learning_counts *counts = &t->progress.counts;
    t->progress.loss_scale = done->scaling;
    if (done->outcome == STEP_FINITE) {
        counts->steps_in_fp32 += done->fell_back;
    } else {
        counts->steps_skipped++;
        counts->examples_skipped += b->count;
    }
}

bool trainer_compute(trainer *t, const batch *b, step_result *result, error *err) {
    assert(b->count > 0 && !b->shares_context);
    drop_computed_step(t);
    t->next = dense_pool_take(&t->work.model->pool, err);
    bool ok = t->next && compute_step(t, b, err);
    t->computed.examples = ok ? b : NULL;
    *result = (step_result){t->wants_scores ? t->work.scores.items : NULL,
                            ok && t->computed.outcome == STEP_FINITE};
    return ok;
}

bool trainer_apply(trainer *t, uint32_t time, error *err) {
    const computed_step *done = &t->computed;
    assert(done->examples && t->next->step == t->progress.step + 1);
    bool ok = done->outcome != STEP_FINITE || store_step(t, done->examples, time, err);
    if (ok)
        count_step(t, done->examples, done);
    drop_computed_step(t);
    return ok;
}

bool trainer_step(trainer *t, const batch *b, uint32_t time, step_result *result, error *err) {
    return trainer_compute(t, b, result, err) && trainer_apply(t, time, err);
}

bool trainer_is_broken(const trainer *t) {
    return t->work.stream_failed;
}

bool trainer_forget(trainer *t, row_key key, bool *found, error *err) {
    const model *m = t->work.model;
    if (key.table >= m->settings->tables.count)
        return fail(err, ERROR_INVALID, "the model has no table number %u", key.table);
    drop_computed_step(t);
    if (!row_tiers_remove(m->tiers, key, found, err))
        return false;
    admission_forget(&t->admission, key);
    t->progress.ids_waiting = t->admission.seen.count;
    t->progress.rows -= *found;
    t->progress.counts.rows_forgotten += *found;
    return true;
}

bool trainer_needs_commit(const trainer *t) {
    return row_tiers_needs_commit(t->work.model->tiers);
}

bool trainer_begin_commit(trainer *t, model_commit *commit, error *err) {
    model *m = t->work.model;
    sighting_list seen;
    if (!background_commit_wait(&t->committing, err) ||
        !sighting_table_list(&t->admission.seen, &seen, err))
        return false;
    char *json = strdup(trainer_settings(t)->json);
    if (!json) {
        free(seen.items);
        return fail_errno(err, "cannot begin a commit");
    }
    /* Only this thread swaps the weights, so it needs no lock to pin them. */
    *commit = (model_commit){dense_weights_pin(m->weights), t->progress, .settings_json = json,
                             .sightings = seen};
    row_tiers_seal(m->tiers);
    return true;
}

bool trainer_commit(trainer *t, error *err) {
    model_commit commit = {0};
    bool ok =
        trainer_begin_commit(t, &commit, err) && model_write_commit(t->work.model, &commit, err);
    model_commit_drop(&commit);
    if (ok)
        model_merge_all(t->work.model);
    return ok;
}

static void *write_commit(void *context) {
    background_commit *b = context;
    b->failed = !model_write_commit(b->model, &b->commit, &b->cause);
    model_commit_drop(&b->commit);
    if (!b->failed)
        model_merge_all(b->model);
    return NULL;
}

bool trainer_has_spare_core(const trainer *t) {
    return t->work.threads > 1 || !t->work.model->device->shares_host_memory;
}

bool trainer_commit_if_due(trainer *t, error *err) {
    if (!trainer_needs_commit(t))
        return true;
    if (!trainer_has_spare_core(t))
        return trainer_commit(t, err);
    background_commit *b = &t->committing;
    if (!trainer_begin_commit(t, &b->commit, err))
        return false;
    b->model = t->work.model;
    if (thread_start(&b->writer, "clickd-commit", write_commit, b, err))
        return true;
    write_commit(b);
    return background_commit_wait(b, err);
}
