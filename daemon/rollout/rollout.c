#include "daemon/rollout/rollout.h"

#include "base/log.h"
#include "base/threads/priority.h"
#include "daemon/journal/search.h"
#include "daemon/rollout/swap.h"
#include "model/checkpoint/checkpoint.h"
#include "model/store/warm.h"

#include <inttypes.h>
#include <malloc.h>

/* The jobs below take time for each row, so they run on the bulk thread, at a lower priority than
 * the learner. Otherwise one could share a core with a step that holds the rows' lock, and so
 * prolong a request's wait for that lock. */
typedef struct {
    model *model;
    const char *path;
    manifest *saved;
} saving;

static bool save_rows(void *context, error *err) {
    const saving *job = context;
    return checkpoint_save(job->model->store, job->path, job->saved, err);
}

typedef struct {
    served_model *served;
    const char *path;
    const manifest *manifest;
    const model_settings *settings;
    version_record record;
    row_store *store;
} loading;

static bool load_rows(void *context, error *err) {
    loading *job = context;
    path_buffer target = state_folder_store(&job->served->state, job->record.file);
    job->store = checkpoint_load(job->path, job->manifest, job->settings, target.text, err);
    if (job->store)
        version_keep_as_loaded(job->record, &job->served->context);
    return job->store != NULL;
}

typedef struct {
    model *cold, *warm;
} warming;

static bool warm_rows(void *context, error *err) {
    const warming *job = context;
    return model_warm_like(job->cold, job->warm, err);
}

/* The next large commit may begin between ours and the reading, and leave no whole step to read. */
static bool commit_and_save(control *c, version *v, const char *path, manifest *saved, error *err) {
    enum { ATTEMPTS = 5 };
    for (int attempt = 1; learning_commit(v->learning, err); attempt++) {
        if (priority_runner_run(c->bulk, save_rows, &(saving){v->model, path, saved}, err))
            return true;
        if (err->kind != ERROR_UNAVAILABLE || attempt == ATTEMPTS)
            return false;
        manifest_free(saved);
        *saved = (manifest){0};
    }
    return false;
}

json_t *rollout_write(control *c, const char *path, error *err) {
    version *v = c->served->current;
    manifest saved = {0};
    json_t *result = NULL;
    if (checkpoint_check_target(path, err) && commit_and_save(c, v, path, &saved, err)) {
        log_info("saved step %" PRIu64 " of %s to %s", saved.progress.step, v->record.name, path);
        result = json_or_fail(json_pack("{so ss ss sI sI}", "path", json_any_string(path),
                                        "version", v->record.name, "digest", saved.digest.text,
                                        "step", (json_int_t)saved.progress.step, "rows",
                                        (json_int_t)saved.progress.rows),
                              err);
    }
    manifest_free(&saved);
    return result;
}

static void note_save(served_model *s, const char *path, const char *digits) {
    error err;
    lineage *own = &s->state.record.lineage;
    pthread_mutex_lock(&s->state_lock);
    snprintf(own->saved_digest.text, sizeof own->saved_digest.text, "%s", digits);
    if (!path_absolute(&own->saved_to, path, &err) ||
        !state_folder_save(&s->state, &s->state.record, &err))
        log_warning("after a restart, a repair will not know of %s: %s", path, err.message);
    pthread_mutex_unlock(&s->state_lock);
}

json_t *rollout_save(control *c, const char *path, error *err) {
    json_t *report = rollout_write(c, path, err);
    if (report)
        note_save(c->served, path, json_string_value(json_object_get(report, "digest")));
    return report;
}

/* A record for the next version. Its pause is settled only at the swap. */
static state_record next_record(served_model *s) {
    pthread_mutex_lock(&s->state_lock);
    state_record record = s->state.record;
    pthread_mutex_unlock(&s->state_lock);
    record.paused = false;
    return record;
}

/* A damaged version is nothing to roll back to, so `fallback` then becomes the previous one. */
static void begin_lineage(served_model *s, state_record *record, version_record serving,
                          version_record fallback) {
    record->previous = serving_is_damaged(s, s->current) ? fallback : record->serving;
    record->serving = serving;
    record->lineage = (lineage){.since = record->serial};
}

/* Takes over the store, which may be NULL after a failure. With `stores_lock` held. */
static json_t *switch_to(control *c, row_store *store, swap_order *order, error *err) {
    version *spare = version_open(store, order->record.serving, &c->served->context, err);
    bool is_warm =
        spare && priority_runner_run(c->bulk, warm_rows,
                                     &(warming){spare->model, c->served->current->model}, err);
    json_t *result = is_warm ? swap_versions(c->served, &spare, order, err) : NULL;
    if (result)
        findings_drop(&c->served->findings,
                      state_folder_store(&c->served->state, spare->record.file).text);
    version_close(spare);
    state_record kept = next_record(c->served);
    rollout_log_set_previous(&c->log, kept.previous);
    state_folder_sweep(&c->served->state, &kept);
    malloc_trim(0);
    return result;
}

static json_t *load_checkpoint(control *c, const char *path, const manifest *m,
                               const model_settings *settings, swap_order *order, error *err) {
    state_record *record = &order->record;
    *record = next_record(c->served);
    version_record loaded = state_record_add_version(record, 0, m->digest);
    begin_lineage(c->served, record, loaded, record->previous);
    if (!path_absolute(&record->lineage.loaded_from, path, err))
        return NULL;
    if (strcmp(settings->name, c->served->name) != 0)
        log_warning("%s is named \"%s\"; requests and Redis keys go on using \"%s\"", path,
                    settings->name, c->served->name);
    loading job = {c->served, path, m, settings, record->serving, NULL};
    priority_runner_run(c->bulk, load_rows, &job, err);
    pthread_mutex_lock(&c->served->stores_lock);
    json_t *result = switch_to(c, job.store, order, err);
    pthread_mutex_unlock(&c->served->stores_lock);
    return result;
}

/* Pins the records of a catch-up before the checkpoint's rows are read. So a range that is gone
 * fails at once, and none of it is trimmed during the load. */
static bool pin_course(journal *j, const char *path, const manifest *m, const load_options *o,
                       course *way, error *err) {
    uint64_t needed;
    if ((o->has_since ? history_course_since(j, o->since, way, err)
                      : history_course_to_catch_up(j, path, m, way, err)) &&
        course_first_needed(j, *way, &needed, err) &&
        (journal_pin(j, needed) || journal_refuse_trimmed(j, err)))
        return true;
    if (!o->has_since && err->kind == ERROR_PRECONDITION)
        error_set(err, err->kind, "%s; --since TIME chooses a later start, and --since never none",
                  err->message);
    return fail_at(err, "cannot catch up");
}

static bool decide_to_catch_up(const char *path, const load_options *o, bool *catches_up,
                               error *err) {
    uint64_t since;
    *catches_up = o->has_since || o->catch_up == CATCH_UP_ALWAYS;
    return *catches_up || o->catch_up == CATCH_UP_NEVER ||
           history_read_since(path, catches_up, &since, err);
}

static json_t *load_as_asked(control *c, const char *path, const manifest *m,
                             const model_settings *settings, const load_options *o, error *err) {
    course way = {0};
    bool catches_up;
    if (!decide_to_catch_up(path, o, &catches_up, err))
        return NULL;
    swap_order order = {.digest = m->digest.text,
                        .catch_up = catches_up ? &way : NULL,
                        .gate_tolerance = c->gate_tolerance,
                        .gated = true,
                        .forced = o->force,
                        .unattended = o->unattended};
    if (order.catch_up && !pin_course(c->served->journal, path, m, o, &way, err))
        return NULL;
    order.keeps_held_backlog = o->unattended && !order.catch_up;
    way.keeps_settings |= strcmp(settings->json, m->settings->json) != 0;
    json_t *result = load_checkpoint(c, path, m, settings, &order, err);
    journal_pin(c->served->journal, NO_RECORD);
    return result;
}

json_t *rollout_load(control *c, const char *path, const load_options *options, error *err) {
    rollout_log_begin(&c->log, options->unattended ? "watched folder" : "load", path);
    manifest m;
    model_settings *settings =
        manifest_read(&m, path, err)
            ? manifest_settings_under(&m, options->changes, MORE_FEATURES, err)
            : NULL;
    json_t *result = settings ? load_as_asked(c, path, &m, settings, options, err) : NULL;
    model_settings_free(settings);
    manifest_free(&m);
    rollout_log_end(&c->log, result, err);
    if (!result)
        log_warning("refused a load, and %s goes on serving: %s", c->served->current->record.name,
                    err->message);
    return result;
}

static bool verify_rows(void *context, error *err) {
    return store_verify(context, err);
}

static row_store *open_if_sound(control *c, const char *path, error *err) {
    row_store *store = store_open_unless_noted(path, err);
    if (store && priority_runner_run(c->bulk, verify_rows, store, err))
        return store;
    row_store_close(store);
    if (err->code == CODE_DAMAGED) {
        findings_add(&c->served->findings, path, err, PREVIOUS_VERSION_ADVICE);
        error_append(err, "; `clickd load` a checkpoint instead");
    }
    return NULL;
}

/* Whatever spoiled the serving version may still be arriving, so learning waits for an operator. */
json_t *rollout_roll_back(control *c, error *err) {
    swap_order order = {next_record(c->served), .digest = ""};
    state_record *record = &order.record;
    version_record earlier = record->previous;
    if (earlier.file == 0) {
        error_set(err, ERROR_PRECONDITION, "there is no previous version to roll back to");
        return NULL;
    }
    version_record again = state_record_add_version(record, earlier.file, earlier.source);
    begin_lineage(c->served, record, again, (version_record){0});
    record->paused = true;
    path_buffer path = state_folder_store(&c->served->state, earlier.file);
    rollout_log_begin(&c->log, "rollback", "");
    pthread_mutex_lock(&c->served->stores_lock);
    json_t *result = switch_to(c, open_if_sound(c, path.text, err), &order, err);
    pthread_mutex_unlock(&c->served->stores_lock);
    rollout_log_end(&c->log, result, err);
    return result;
}
