#include "cli/runs/train_run.h"

#include "cache/store_walk.h"

static bool count_own_rows(const train_run *t, uint64_t *rows, error *err) {
    const row_store *store = t->model->store;
    store_view *view = trainer_commit(t->trainer, err) ? store_view_open(store, err) : NULL;
    bool ok = view != NULL;
    *rows = 0;
    for (uint32_t table = 0; ok && table < row_store_shape(store).tables; table++) {
        uint64_t count = 0;
        ok = store_view_count(view, table, &count, err);
        *rows += count;
    }
    store_view_release(view);
    return ok;
}

static json_t *rows_by_rank(const train_run *t, error *err) {
    const team *ranks = t->data.ranks;
    parcels all = {0};
    uint64_t rows;
    bool ok = count_own_rows(t, &rows, err) &&
              team_gather(ranks, (span){(const char *)&rows, sizeof rows}, &all, err);
    json_t *list = json_array();
    int failed = !ok;
    for (unsigned rank = 0; ok && rank < ranks->size; rank++)
        failed |= json_array_append_new(
            list, json_integer(*(const json_int_t *)parcel_of(&all, rank).data));
    parcels_free(&all);
    return json_pack("{so}", "rows_by_rank", json_unless_failed(list, failed));
}

json_t *train_run_summary(const train_run *t, error *err) {
    const run_state *s = &t->state;
    const manifest *saved = &t->folder.held;
    const train_settings *train = &t->model->settings->train;
    json_t *report = json_joined(
        json_copy(s->first_pass),
        json_pack("{sI ss sI sI sI}", "rows_skipped", (json_int_t)s->bad_rows, "digest",
                  saved->digest.text, "step", (json_int_t)saved->progress.step, "rows",
                  (json_int_t)saved->progress.rows, "steps_skipped", (json_int_t)s->steps_skipped));
    json_int_t scale = (json_int_t)saved->progress.loss_scale.scale; /* 0 before any step */
    if (train->precision == PRECISION_FP16)
        report = json_joined(report, json_pack("{sI sI}", "steps_in_fp32",
                                               (json_int_t)s->steps_in_fp32, "loss_scale",
                                               scale > 0 ? scale : (json_int_t)train->loss_scale));
    if (t->data.ranks)
        report = json_joined(report, rows_by_rank(t, err));
    return s->best_epoch > 0 ? json_joined(report, validation_report(s, train)) : report;
}
