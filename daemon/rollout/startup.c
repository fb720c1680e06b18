#include "daemon/rollout/startup.h"

#include "base/clock.h"
#include "base/lmdb/damage.h"
#include "base/log.h"
#include "base/threads/priority.h"
#include "daemon/rollout/forgotten_copy.h"
#include "daemon/rollout/repair.h"
#include "daemon/rollout/swap.h"
#include "model/checkpoint/checkpoint.h"
#include "model/store/stored_model.h"

#include <errno.h>
#include <inttypes.h>

bool startup_check(const char *state_path, const startup_options *options, error *err) {
    path_buffer replicas;
    if (path_format(&replicas, err, "%s/" REPLICA_FILE, state_path) && path_exists(replicas.text))
        return fail(err, ERROR_USAGE,
                    "%s is a replica's folder; serve it with --replica, or use a new one",
                    state_path);
    if (state_folder_exists(state_path) || options->from)
        return true;
    if (!options->cold_start)
        return fail(err, ERROR_USAGE,
                    "%s holds no model; start it with --from CHECKPOINT, or with --cold-start and "
                    "a config to serve an untrained one",
                    state_path);
    return config_find(options->config, "features") ||
           fail(err, ERROR_USAGE, "--cold-start needs a config with features (-c CONFIG)");
}

/* A loss of power can tear a new file's headers, so the journal gets its name once it is whole. */
static bool create_journal(const state_folder *state, error *err) {
    path_buffer draft = state_folder_file(state, "journal-draft.mdb");
    database_remove(draft.text);
    journal *j = journal_open(draft.text, JOURNAL_CREATE, err);
    bool is_made = j != NULL;
    journal_close(j);
    return is_made && database_rename(draft.text, state_folder_journal(state).text, err);
}

/* state.json is written last, so a first start that was cut short leaves an empty journal. */
static bool open_journal(served_model *s, error *err) {
    path_buffer path = state_folder_journal(&s->state);
    if (s->state.is_new && !path_exists(path.text) && !create_journal(&s->state, err))
        return false;
    if (!damage_check_note(path.text, err))
        return false;
    s->journal = journal_open(path.text, s->state.is_new ? JOURNAL_CREATE : JOURNAL_EXISTING, err);
    if (!s->journal)
        return false;
    journal_summary summary = journal_summarize(s->journal);
    if (s->state.is_new && summary.end > 0)
        return fail(err, ERROR_FAILED,
                    "%s has a journal but no state.json; restore that file, or use a new folder",
                    s->state.path.text);
    return s->state.is_new || summary.id == s->state.record.journal ||
           fail(err, ERROR_FAILED, "%s belongs to another state folder", path.text);
}

static row_store *store_from_checkpoint(state_folder *state, const startup_options *options,
                                        const char *path, error *err) {
    manifest m;
    row_store *store = NULL;
    if (manifest_read(&m, options->from, err) &&
        path_absolute(&state->started_from, options->from, err))
        state->started_settings = manifest_settings_under(&m, options->config, MORE_FEATURES, err);
    if (state->started_settings) {
        log_info("loading %s (%" PRIu64 " rows)", options->from, m.progress.rows);
        state->started_digest = m.digest;
        store = checkpoint_load(options->from, &m, state->started_settings, path, err);
    }
    manifest_free(&m);
    return store;
}

static row_store *untrained_store(state_folder *state, const startup_options *options,
                                  const char *path, error *err) {
    state->started_settings = model_settings_bind(options->config, err);
    if (!state->started_settings)
        return NULL;
    log_warning("cold start: scores come from an untrained model until it has learned");
    return stored_model_create_untrained(path, state->started_settings, err);
}

typedef struct {
    served_model *served;
    row_store *store;
    version_record record;
} opening;

static bool open_and_serve(void *context, error *err) {
    const opening *o = context;
    version *v = version_open(o->store, o->record, &o->served->context, err);
    serving_swap(o->served, v);
    return v != NULL;
}

/* A version's threads inherit the priority of the one that opens it. Later that is the control
 * thread, but the main thread has yet to start the workers. Takes over the store. */
static version *open_first(served_model *s, row_store *store, version_record record, error *err) {
    priority_runner *opener =
        store ? priority_runner_start("clickd-open", PRIORITY_LOW, err) : NULL;
    if (opener)
        priority_runner_run(opener, open_and_serve, &(opening){s, store, record}, err);
    else
        row_store_close(store);
    priority_runner_stop(opener);
    return s->current;
}

static bool start_new(served_model *s, const startup_options *options, error *err) {
    state_record record = {.journal = journal_summarize(s->journal).id};
    record.serving = state_record_add_version(&record, 0, (digest_text){""});
    path_buffer path = state_folder_store(&s->state, record.serving.file);
    row_store *store = options->from ? store_from_checkpoint(&s->state, options, path.text, err)
                                     : untrained_store(&s->state, options, path.text, err);
    record.serving.source = s->state.started_digest;
    record.lineage = (lineage){record.serial, .loaded_from = s->state.started_from};
    if (store)
        version_keep_as_loaded(record.serving, &s->context);
    s->state.record = record;
    return open_first(s, store, record.serving, err) != NULL;
}

/* The checkpoint may since have been removed or overwritten, so the same path needs no look. A new
 * path that passes is remembered, so that it passes again after later loads. */
static bool check_from(state_folder *state, const char *from, error *err) {
    path_buffer path;
    if (!path_absolute(&path, from, err))
        return false;
    if (strcmp(path.text, state->started_from.text) == 0)
        return true;
    manifest m;
    error unreadable;
    bool known = manifest_read(&m, from, &unreadable) &&
                 (strcmp(m.digest.text, state->started_digest.text) == 0 ||
                  strcmp(m.digest.text, state->record.serving.source.text) == 0);
    manifest_free(&m);
    if (!known)
        return fail(err, ERROR_USAGE,
                    "%s already holds a model that did not come from %s; serve it without "
                    "--from, and then use `clickd load`",
                    state->path.text, from);
    state->started_from = path;
    return state_folder_save(state, &state->record, err);
}

static bool config_agrees(const model_settings *settings, const config_node *config) {
    error differs;
    model_settings *again = model_settings_override(settings, config, SAME_FEATURES, "", &differs);
    bool same = again && strcmp(again->json, settings->json) == 0;
    model_settings_free(again);
    return same;
}

/* Settings in the journal that were meant for an earlier version may not fit this one, and then do
 * not count. */
static bool settings_fit(const model *m, span json) {
    error other;
    model_settings *settings = model_settings_parse(json, "settings", &other);
    bool fit = settings && model_settings_fit(m->settings, settings, SAME_ENCODING, &other);
    model_settings_free(settings);
    return fit;
}

/* The settings that the learner will have at the journal's end: the backlog may hold a change. */
static model_settings *latest_settings(journal *j, const model *m, error *err) {
    transaction reading = {0};
    journal_record record;
    uint64_t number = journal_summarize(j).end;
    bool ok = true, found = false;
    while (ok && !found && number > m->opened_at.position.record) {
        transaction_pause(&reading);
        ok = journal_read(j, &reading, --number, &record, err);
        found = ok && record.kind == RECORD_SETTINGS && settings_fit(m, record.payload);
    }
    span json = found ? record.payload : span_of(m->settings->json);
    model_settings *latest = ok ? model_settings_parse(json, "the model's settings", err) : NULL;
    transaction_end(&reading);
    return latest;
}

/* Takes over `changed`. Clients and Redis keys go by the daemon's name, so a loaded checkpoint's
 * must not replace it. */
static bool note_arguments(state_folder *state, model_settings *changed, const config_node *config,
                           error *err) {
    if (!config_find(config, "name"))
        changed->name = arena_copy(&changed->memory, span_of(state->started_settings->name), err);
    model_settings_free(state->started_settings);
    state->started_settings = changed;
    return changed->name != NULL;
}

/* Examples that are already in the journal keep the settings that they were accepted under. */
static bool change_settings(served_model *s, const model_settings *latest,
                            const config_node *config, error *err) {
    model_settings *changed = model_settings_override(
        latest, config, SAME_ENCODING,
        "serve the state as it is, and bring a model of the new shape with `clickd load`", err);
    if (!changed || !note_arguments(&s->state, changed, config, err))
        return false;
    journal_record record = {.kind = RECORD_SETTINGS, .payload = span_of(changed->json)};
    log_info("the config has changed; its settings apply to feedback from now on");
    return journal_append(s->journal, &(journal_batch){.records = &record, .count = 1},
                          (journal_limits){.now = clock_wall_ms()}, err) &&
           state_folder_save(&s->state, &s->state.record, err);
}

/* A load may since have brought other settings, and the same old arguments must not undo that. */
static bool apply_config(served_model *s, const version *v, const config_node *config, error *err) {
    model_settings *latest = latest_settings(s->journal, v->model, err);
    bool ok = latest != NULL;
    if (ok && !config_agrees(s->state.started_settings, config))
        ok = change_settings(s, latest, config, err);
    else if (ok && !config_agrees(latest, config))
        log_warning(
            "%s came with settings that differ from the config's, and keeps them; to change "
            "them, use `clickd load` with --set",
            v->record.name);
    model_settings_free(latest);
    return ok;
}

static bool check_position(const served_model *s, const version *v, error *err) {
    journal_position at = v->model->opened_at.position;
    journal_summary held = journal_summarize(s->journal);
    return (at.journal == held.id && at.record >= held.first && at.record <= held.end) ||
           fail(err, ERROR_FAILED,
                "%s does not match the journal; are they from different backups?",
                state_folder_store(&s->state, v->record.file).text);
}

static version *open_stored(served_model *s, error *err) {
    path_buffer path = state_folder_store(&s->state, s->state.record.serving.file);
    if (!path_exists(path.text) && errno == ENOENT) {
        (void)fail_damaged(err, "%s is missing", path.text);
        return NULL;
    }
    return open_first(s, row_store_open(path.text, err), s->state.record.serving, err);
}

/* A store that has ended the daemon before is read again only if there is no other way. */
static version *open_or_repair(served_model *s, const startup_options *options, bool *is_behind,
                               error *err) {
    path_buffer path = state_folder_store(&s->state, s->state.record.serving.file);
    bool may_read = damage_check_note(path.text, err);
    version *v = may_read ? open_stored(s, err) : NULL;
    if (v || err->code != CODE_DAMAGED)
        return v;
    findings_add(&s->findings, path.text, err, "repairing it");
    swap_settle_marks(s);
    error obstacle;
    bool is_repaired = repair_at_start(s, options->snapshot_folder, may_read, is_behind, &obstacle);
    v = is_repaired || !may_read ? open_stored(s, err) : NULL;
    if (!v && !is_repaired)
        error_append(err, "; it cannot be repaired: %s", obstacle.message);
    return v;
}

/* After a repair that could not tell how far learning had come, the model may be far behind the one
 * that served. So it learns the backlog before it serves, as far as the circuit breaker lets it. */
static void learn_backlog(served_model *s, version *v) {
    const double look_seconds = 0.005, patience_seconds = 5;
    uint64_t end = journal_summarize(s->journal).examples, reached = 0;
    learning_release(v->learning);
    for (double moved_at = clock_seconds(); clock_seconds() < moved_at + patience_seconds;) {
        learning_status now = learning_report(v->learning);
        moved_at = now.learned.position.examples > reached ? clock_seconds() : moved_at;
        reached = now.learned.position.examples;
        if (now.state != LEARNING_RUNNING || reached + v->model->settings->train.batch_size > end)
            break;
        clock_sleep(look_seconds);
    }
    learning_hold(v->learning);
}

/* Gives a state.json of format 1 its checksum. A start must not need room on the disk. */
static void raise_state_file(state_folder *state, const version *v) {
    error err;
    if (!state->is_of_earlier_format)
        return;
    state->record.lineage.reached = v->model->opened_at.position;
    if (!state_folder_save(state, &state->record, &err))
        log_warning("state.json keeps its earlier format for now: %s", err.message);
}

static bool resume(served_model *s, const startup_options *options, error *err) {
    if (options->from && !check_from(&s->state, options->from, err))
        return false;
    bool is_behind = false;
    version *v = open_or_repair(s, options, &is_behind, err);
    if (!v || !check_position(s, v, err))
        return false;
    log_info("resuming %s at step %" PRIu64 ", with %" PRIu64 " examples to learn from the journal",
             s->state.path.text, v->model->opened_at.step,
             journal_summarize(s->journal).examples - v->model->opened_at.position.examples);
    learning_set_paused(v->learning, s->state.record.paused);
    raise_state_file(&s->state, v);
    if (!apply_config(s, v, options->config, err))
        return false;
    if (is_behind)
        learn_backlog(s, v);
    return true;
}

static learner_needs ask_learner(void *context) {
    served_model *s = context;
    version *v = serving_acquire(s);
    learning_status status = learning_report(v->learning);
    serving_release(s, v);
    return (learner_needs){status.committed.position.record, status.state == LEARNING_RUNNING,
                           status.commit_room};
}

static void wake_learner(void *context) {
    served_model *s = context;
    version *v = serving_acquire(s);
    learning_wake(v->learning);
    serving_release(s, v);
}

bool startup_open(served_model *s, const startup_options *options, error *err) {
    if (!open_journal(s, err))
        return false;
    s->writer = journal_writer_start(s->journal, s->feedback, s->process->redis != NULL,
                                     (journal_hooks){ask_learner, wake_learner, s}, err);
    if (!s->writer)
        return false;
    /* The learner gets half the threads, so that a backlog cannot crowd out the requests. */
    s->context.learning =
        (learning_context){s->journal, s->writer, s->feedback, (s->context.workers + 1) / 2,
                           &s->process->device_failed};
    state_folder_sweep(&s->state, &s->state.record);
    return (s->state.is_new ? start_new(s, options, err) : resume(s, options, err)) &&
           served_model_set_name(s, s->state.started_settings->name, err);
}

static bool inherit_forgotten(served_model *s, journal_position start, error *err) {
    forgotten_copy copy;
    bool ok = forgotten_copy_read(s, &copy, err) &&
              forgotten_add(s->journal, start, copy.requests.items, copy.requests.count, err);
    if (ok && copy.requests.count > 0)
        log_info("took over %zu requests to forget, from the snapshot's folder",
                 copy.requests.count);
    forgotten_copy_free(&copy);
    return ok;
}

bool startup_finish(served_model *s, journal_position start, error *err) {
    if (s->state.is_new &&
        !(inherit_forgotten(s, start, err) && swap_in_first(s, s->current, start, err) &&
          state_folder_save(&s->state, &s->state.record, err)))
        return false;
    swap_settle_marks(s);
    return true;
}

void startup_stop(served_model *s) {
    if (s->current)
        learning_hold(s->current->learning);
    journal_writer_stop(s->writer);
}

void startup_close(served_model *s) {
    version_close(serving_swap(s, NULL));
    journal_writer_destroy(s->writer);
    journal_close(s->journal);
}
