#include "daemon/rollout/rollout.h"

#include "base/log.h"
#include "base/threads/priority.h"
#include "daemon/journal/search.h"
#include "daemon/rollout/swap.h"
#include "model/checkpoint/checkpoint.h"
#include "model/store/warm.h"

#include <inttypes.h>
#include <malloc.h>

/* Needs no acquiring on the control thread, which alone swaps versions. */
static version *current(const service *s) {
    return s->serving.current;
}

/* What takes time by the row runs below the learner. Otherwise it would share the core with a step
 * that holds the rows' lock, and so prolong a request's wait for that. */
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
    service *service;
    const char *path;
    const manifest *manifest;
    const model_settings *settings;
    version_record record;
    row_store *store;
} loading;

static bool load_rows(void *context, error *err) {
    loading *job = context;
    path_buffer target = state_folder_store(&job->service->state, job->record.file);
    job->store = checkpoint_load(job->path, job->manifest, job->settings, target.text, err);
    if (job->store)
        version_keep_as_loaded(job->record, &job->service->context);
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
static bool commit_and_save(service *s, version *v, const char *path, manifest *saved, error *err) {
    enum { ATTEMPTS = 5 };
    for (int attempt = 1; learning_commit(v->learning, err); attempt++) {
        if (priority_runner_run(s->bulk, save_rows, &(saving){v->model, path, saved}, err))
            return true;
        if (err->kind != ERROR_UNAVAILABLE || attempt == ATTEMPTS)
            return false;
        manifest_free(saved);
        *saved = (manifest){0};
    }
    return false;
}

json_t *rollout_save(service *s, const char *path, error *err) {
    version *v = current(s);
    manifest saved = {0};
    json_t *result = NULL;
    if (checkpoint_check_target(path, err) && commit_and_save(s, v, path, &saved, err)) {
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

/* A record for the next version. Its pause is settled only at the swap. */
static state_record next_record(service *s) {
    pthread_mutex_lock(&s->state_lock);
    state_record record = s->state.record;
    pthread_mutex_unlock(&s->state_lock);
    record.paused = false;
    return record;
}

/* Takes over the store, which may be NULL after a failure. */
static json_t *switch_to(service *s, row_store *store, swap_order *order, error *err) {
    version *spare = version_open(store, order->record.serving, &s->context, err);
    bool is_warm = spare && priority_runner_run(s->bulk, warm_rows,
                                                &(warming){spare->model, current(s)->model}, err);
    json_t *result = is_warm ? swap_versions(s, &spare, order, err) : NULL;
    version_close(spare);
    state_record kept = next_record(s);
    rollout_log_set_previous(&s->rollouts, kept.previous);
    state_folder_sweep(&s->state, &kept);
    malloc_trim(0);
    return result;
}

static json_t *load_checkpoint(service *s, const char *path, const manifest *m,
                               const model_settings *settings, swap_order *order, error *err) {
    state_record *record = &order->record;
    *record = next_record(s);
    record->previous = record->serving;
    record->serving = state_record_add_version(record, 0, m->digest);
    if (strcmp(settings->name, s->name) != 0)
        log_warning("%s is named \"%s\"; requests and Redis keys go on using \"%s\"", path,
                    settings->name, s->name);
    loading job = {s, path, m, settings, record->serving, NULL};
    priority_runner_run(s->bulk, load_rows, &job, err);
    return switch_to(s, job.store, order, err);
}

/* Before the checkpoint is read, so that a range that is gone costs no wait, and none goes then. */
static bool pin_course(journal *j, const char *path, const manifest *m, const load_options *o,
                       course *c, error *err) {
    uint64_t needed;
    if ((o->has_since ? history_course_since(j, o->since, c, err)
                      : history_course_to_catch_up(j, path, m, c, err)) &&
        course_first_needed(j, *c, &needed, err) &&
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

static json_t *load_as_asked(service *s, const char *path, const manifest *m,
                             const model_settings *settings, const load_options *o, error *err) {
    course c = {0};
    bool catches_up;
    if (!decide_to_catch_up(path, o, &catches_up, err))
        return NULL;
    swap_order order = {.digest = m->digest.text,
                        .catch_up = catches_up ? &c : NULL,
                        .gated = true,
                        .forced = o->force};
    if (order.catch_up && !pin_course(s->journal, path, m, o, &c, err))
        return NULL;
    order.keeps_held_backlog = o->unattended && !order.catch_up;
    c.keeps_settings |= strcmp(settings->json, m->settings->json) != 0;
    json_t *result = load_checkpoint(s, path, m, settings, &order, err);
    journal_pin(s->journal, NO_RECORD);
    return result;
}

json_t *rollout_load(service *s, const char *path, const load_options *options, error *err) {
    rollout_log_begin(&s->rollouts, options->unattended ? "watched folder" : "load", path);
    manifest m;
    model_settings *settings =
        manifest_read(&m, path, err)
            ? manifest_settings_under(&m, options->changes, MORE_FEATURES, err)
            : NULL;
    json_t *result = settings ? load_as_asked(s, path, &m, settings, options, err) : NULL;
    model_settings_free(settings);
    manifest_free(&m);
    rollout_log_end(&s->rollouts, result, err);
    if (!result)
        log_warning("refused a load, and %s goes on serving: %s", current(s)->record.name,
                    err->message);
    return result;
}

/* Whatever spoiled the serving version may still be arriving, so learning waits for an operator. */
json_t *rollout_roll_back(service *s, error *err) {
    swap_order order = {next_record(s), .digest = ""};
    state_record *record = &order.record;
    version_record earlier = record->previous;
    if (earlier.file == 0) {
        error_set(err, ERROR_PRECONDITION, "there is no previous version to roll back to");
        return NULL;
    }
    record->previous = record->serving;
    record->serving = state_record_add_version(record, earlier.file, earlier.source);
    record->paused = true;
    path_buffer path = state_folder_store(&s->state, earlier.file);
    rollout_log_begin(&s->rollouts, "rollback", "");
    json_t *result = switch_to(s, row_store_open(path.text, err), &order, err);
    rollout_log_end(&s->rollouts, result, err);
    return result;
}
