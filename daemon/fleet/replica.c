#include "daemon/fleet/replica.h"

#include "base/clock.h"
#include "base/json/stored.h"
#include "base/log.h"
#include "daemon/fleet/update.h"
#include "model/store/stored_model.h"
#include "model/store/warm.h"

#include <assert.h>
#include <malloc.h>

#define CONNECTING_SECONDS 1.0

enum { REPLICA_FORMAT = 2, FIRST_UPDATE_CACHE_BYTES = 64 << 20 };

static path_buffer file_of(const state_folder *folder) {
    return state_folder_file(folder, REPLICA_FILE);
}

void replica_note_unusable(fleet *f, const error *cause) {
    if (cause->code == CODE_DAMAGED)
        findings_count(&f->served->findings, cause, "starting empty");
    else
        log_warning("starting empty: %s", cause->message);
}

/* In format 1, the file is the document itself. */
json_t *replica_read_file(fleet *f) {
    path_buffer path = file_of(&f->served->state);
    error err;
    if (!path_exists(path.text))
        return NULL;
    json_t *file = json_read_saved(path.text, REPLICA_FORMAT, &err);
    if (!file)
        replica_note_unusable(f, &err);
    json_t *wrapped = json_object_get(file, "replica");
    json_t *document = json_incref(wrapped ? wrapped : file);
    json_decref(file);
    return document;
}

static bool save_file(fleet *f, json_t *document, error *err) {
    return json_save(json_pack("{si sO}", "format", REPLICA_FORMAT, "replica", document),
                     file_of(&f->served->state).text, err);
}

static void free_replica(replica *r) {
    if (!r)
        return;
    model_settings_free(r->description.settings);
    json_decref(r->document);
    free(r);
}

void replica_close(version *v) {
    replica *r = v ? v->replica : NULL;
    if (r)
        mirror_destroy(r->mirror);
    version_close(v);
    free_replica(r);
}

static replica *describe(fleet *f, json_t *document, version_record *record, error *err) {
    replica *r = memory_zeroed(1, sizeof *r, err);
    if (!r)
        return NULL;
    r->document = json_incref(document);
    if (!description_from_json(document, &r->description, err) ||
        !json_take_count(document, "file", &record->file, err)) {
        free_replica(r);
        return NULL;
    }
    snprintf(record->name, sizeof record->name, "%s", r->description.version);
    r->rows =
        (redis_rows){f->served->process->redis,          &f->served->keys,
                     r->description.generation,          row_weight_count(r->description.settings),
                     (double)f->settings->budget / 1000, clock_seconds() + CONNECTING_SECONDS};
    return r;
}

static void show_progress(version *v, uint64_t step, uint64_t rows) {
    atomic_store(&v->followed_step, step);
    atomic_store(&v->followed_rows, rows);
}

/* A card is judged by the weights that it is to serve. So the CPU writes the first update to the
 * store, before the version is opened. */
static bool create_store(fleet *f, replica *r, const char *path, first_update first, error *err) {
    row_remote remote = redis_rows_as_remote(&r->rows);
    model_options options = {f->served->placement.cpu, FIRST_UPDATE_CACHE_BYTES, PRECISION_FP32};
    model *m = model_open_partial(stored_model_create_partial(path, r->description.settings, err),
                                  options, &remote, err);
    mirror *writer = m ? mirror_create(m, err) : NULL;
    model_update update;
    uint64_t changed_at;
    bool ok = writer &&
              (update_read(first.bytes, m, &update, &changed_at, err) ||
               fail_at(err, "update %" PRIu64 " of %s", first.number, r->description.version)) &&
              mirror_apply(writer, &update, first.number, err) && mirror_commit(writer, err);
    if (ok)
        atomic_fetch_add(&f->counts.updates, 1);
    mirror_destroy(writer);
    model_close(m);
    return ok;
}

static version *open_version(fleet *f, json_t *document, const first_update *first, error *err) {
    version_record record = {0};
    replica *r = describe(f, document, &record, err);
    if (!r)
        return NULL;
    path_buffer path = state_folder_store(&f->served->state, record.file);
    row_store *store = !first || create_store(f, r, path.text, *first, err)
                           ? store_open_unless_noted(path.text, err)
                           : NULL;
    row_remote remote = redis_rows_as_remote(&r->rows);
    version *v = version_open_to_score(store, record, &f->served->context, &remote, err);
    if (!v) {
        free_replica(r);
        return NULL;
    }
    v->replica = r;
    show_progress(v, v->model->opened_at.step, v->model->opened_at.rows);
    r->mirror = mirror_create(v->model, err);
    if (r->mirror)
        return v;
    replica_close(v);
    return NULL;
}

version *replica_resume(fleet *f, json_t *document, error *err) {
    version *v = open_version(f, document, NULL, err);
    if (!v || mirror_update_number(v->replica->mirror) > 0)
        return v;
    error_set(err, ERROR_FAILED, "the store of %s has no weights", v->record.name);
    replica_close(v);
    return NULL;
}

bool replica_apply(fleet *f, version *v, uint64_t number, span bytes, error *err) {
    assert(number > mirror_update_number(v->replica->mirror));
    model_update update;
    uint64_t changed_at;
    if (!update_read(bytes, v->model, &update, &changed_at, err))
        return fail_at(err, "update %" PRIu64 " of %s", number, v->record.name);
    if (!mirror_apply(v->replica->mirror, &update, number, err))
        return false;
    show_progress(v, update.step, update.rows);
    atomic_fetch_add(&f->counts.updates, 1);
    if (changed_at > 0 && v == f->served->current)
        atomic_store(&f->counts.lag, ((double)clock_wall_ms() - (double)changed_at) / 1000);
    return true;
}

static bool prepare(fleet *f, version *v, first_update first, error *err) {
    const version *old = f->served->current;
    v->replica->rows.patient_until = clock_seconds() + first.warming_seconds;
    return (!old || model_warm_like(v->model, old->model, err)) &&
           save_file(f, v->replica->document, err);
}

version *replica_join(fleet *f, span description, first_update first, error *err) {
    const version *old = f->served->current;
    json_t *document = json_parse(description, err);
    if (!document)
        return NULL;
    json_int_t file = old ? (json_int_t)old->record.file + 1 : 1;
    document =
        json_joined(document, json_pack("{ss sI}", "name", f->served->keys.name, "file", file));
    replica_sweep(f);
    version *v = json_or_fail(document, err) ? open_version(f, document, &first, err) : NULL;
    json_decref(document);
    if (v && prepare(f, v, first, err))
        return v;
    replica_close(v);
    return NULL;
}

/* With no version, replica.json goes too: the store that it names would be taken for the next
 * version's. */
void replica_sweep(fleet *f) {
    const version *v = f->served->current;
    if (!v)
        path_remove(file_of(&f->served->state).text);
    state_folder_sweep(&f->served->state, &(state_record){.serving.file = v ? v->record.file : 0});
    malloc_trim(0);
}
