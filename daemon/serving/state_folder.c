#include "daemon/serving/state_folder.h"

#include "base/json/stored.h"
#include "base/lmdb/damage.h"
#include "base/privacy.h"
#include "cache/row_store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum { STATE_FORMAT = 2, LONGEST_FILE_NAME = 64 };

#define STATE_FILE "state.json"
#define STORE_PREFIX "version-"
#define LOADED_PREFIX "loaded-"

/* Opening the folder checks that there is room for any of our names. */
path_buffer state_folder_file(const state_folder *s, const char *name) {
    path_buffer path;
    error impossible;
    path_format(&path, &impossible, "%s/%s", s->path.text, name);
    return path;
}

path_buffer state_folder_journal(const state_folder *s) {
    return state_folder_file(s, "journal.mdb");
}

static path_buffer store_in(const state_folder *s, const char *prefix, uint64_t file) {
    char name[LONGEST_FILE_NAME];
    snprintf(name, sizeof name, "%s%" PRIu64 ".mdb", prefix, file);
    return state_folder_file(s, name);
}

path_buffer state_folder_store(const state_folder *s, uint64_t file) {
    return store_in(s, STORE_PREFIX, file);
}

path_buffer state_folder_loaded_store(const state_folder *s, uint64_t file) {
    return store_in(s, LOADED_PREFIX, file);
}

admin_address admin_address_in(int folder_descriptor) {
    admin_address address;
    snprintf(address.text, sizeof address.text, "unix:/proc/self/fd/%d/" ADMIN_SOCKET,
             folder_descriptor);
    return address;
}

/* Another user's folder must not pass for an empty one. */
static bool may_exist(const char *file) {
    return path_exists(file) || errno == EACCES;
}

bool state_folder_exists(const char *path) {
    path_buffer file;
    error too_long;
    return path_format(&file, &too_long, "%s/" STATE_FILE, path) && may_exist(file.text);
}

static json_t *version_to_json(const version_record *v) {
    if (v->file == 0)
        return json_null();
    return json_pack("{ss sI ss}", "name", v->name, "file", (json_int_t)v->file, "source",
                     v->source.text);
}

static bool version_from_json(const json_t *value, version_record *v, error *err) {
    const char *name, *source;
    if (!json_take(value, err, "{ss ss}", "name", &name, "source", &source))
        return false;
    snprintf(v->name, sizeof v->name, "%s", name);
    snprintf(v->source.text, sizeof v->source.text, "%s", source);
    return json_take_count(value, "file", &v->file, err);
}

static bool read_start(state_folder *s, const json_t *start, error *err) {
    const char *from, *digits;
    json_t *settings;
    if (!json_take(start, err, "{ss ss so}", "from", &from, "digest", &digits, "settings",
                   &settings))
        return false;
    snprintf(s->started_digest.text, sizeof s->started_digest.text, "%s", digits);
    s->started_settings = model_settings_from_json(settings, err);
    return s->started_settings && path_format(&s->started_from, err, "%s", from);
}

static json_t *lineage_to_json(const lineage *l) {
    return json_pack("{sI so so ss s{sI sI sI}}", "since", (json_int_t)l->since, "loaded_from",
                     json_any_string(l->loaded_from.text), "saved_to",
                     json_any_string(l->saved_to.text), "saved_digest", l->saved_digest.text,
                     "reached", "record", (json_int_t)l->reached.record, "offset",
                     (json_int_t)l->reached.offset, "examples", (json_int_t)l->reached.examples);
}

/* Format 1 has none, and knew no repairs. */
static bool read_lineage(state_folder *s, const json_t *value, error *err) {
    lineage *l = &s->record.lineage;
    *l = (lineage){s->record.serial, s->started_from, .reached.journal = s->record.journal};
    s->is_of_earlier_format = !value;
    if (!value)
        return true;
    const char *loaded, *saved, *digits;
    json_t *reached;
    if (!json_take(value, err, "{ss ss ss so}", "loaded_from", &loaded, "saved_to", &saved,
                   "saved_digest", &digits, "reached", &reached))
        return false;
    snprintf(l->saved_digest.text, sizeof l->saved_digest.text, "%s", digits);
    return path_format(&l->loaded_from, err, "%s", loaded) &&
           path_format(&l->saved_to, err, "%s", saved) &&
           json_take_count(value, "since", &l->since, err) &&
           json_take_count(reached, "record", &l->reached.record, err) &&
           json_take_count(reached, "offset", &l->reached.offset, err) &&
           json_take_count(reached, "examples", &l->reached.examples, err);
}

static bool read_state(state_folder *s, const json_t *document, error *err) {
    state_record *r = &s->record;
    const char *journal_id;
    json_t *serving, *previous, *start;
    int paused;
    if (!json_take(document, err, "{ss so so sb so}", "journal", &journal_id, "serving", &serving,
                   "previous", &previous, "paused", &paused, "started_with", &start))
        return false;
    r->paused = paused;
    return json_parse_hex(journal_id, &r->journal, err) &&
           json_take_count(document, "serial", &r->serial, err) &&
           version_from_json(serving, &r->serving, err) &&
           (json_is_null(previous) || version_from_json(previous, &r->previous, err)) &&
           read_start(s, start, err) && read_lineage(s, json_object_get(document, "lineage"), err);
}

bool fail_as_stranger(const char *path, error *err) {
    return fail(err, ERROR_FAILED,
                "%s: Permission denied; a state folder is open only to the daemon's user, so run "
                "this as that user or as root",
                path);
}

static bool lock_folder(state_folder *s, error *err) {
    s->descriptor = open(s->path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (s->descriptor >= 0 && flock(s->descriptor, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return fail(err, ERROR_FAILED, "%s is in use by another clickd", s->path.text);
    if (errno == EACCES)
        return fail_as_stranger(s->path.text, err);
    return fail_errno(err, "cannot lock %s", s->path.text);
}

/* The journal holds ids as they were sent. Files of other names are the user's, and stay as they
 * are. */
static bool make_private(const state_folder *s, error *err) {
    static const char *const ours[] = {
        "*.mdb",         "*.mdb-lock",    STATE_FILE "*", REPLICA_FILE "*",
        DEVICE_FILE "*", "watched.json*", "snapshots",    NULL,
    };
    return privacy_begin(s->path.text, ours, err);
}

static bool set_path(state_folder *s, const char *path, error *err) {
    *s = (state_folder){.descriptor = -1};
    path_buffer longest;
    return path_absolute(&s->path, path, err) &&
           path_format(&longest, err, "%s/%*s", s->path.text, LONGEST_FILE_NAME, "");
}

static bool read_state_file(state_folder *s, error *err) {
    path_buffer file = state_folder_file(s, STATE_FILE);
    s->is_new = !may_exist(file.text);
    if (s->is_new)
        return true;
    if (access(file.text, R_OK) != 0 && errno == EACCES)
        return fail_as_stranger(s->path.text, err);
    json_t *document = json_read_saved(file.text, STATE_FORMAT, err);
    bool ok = document && (read_state(s, document, err) || fail_at(err, "%s", file.text));
    json_decref(document);
    return ok;
}

bool state_folder_verify(const state_folder *s, error *err) {
    json_t *document = json_read_saved(state_folder_file(s, STATE_FILE).text, STATE_FORMAT, err);
    bool ok = document != NULL;
    json_decref(document);
    return ok;
}

bool state_folder_open(state_folder *s, const char *path, error *err) {
    return set_path(s, path, err) && folder_create(s->path.text, err) && lock_folder(s, err) &&
           read_state_file(s, err) && make_private(s, err);
}

bool state_folder_visit(state_folder *s, const char *path, error *err) {
    return set_path(s, path, err) && read_state_file(s, err) &&
           (!s->is_new || fail(err, ERROR_FAILED,
                               "%s is not a daemon's state folder: it has no " STATE_FILE, path));
}

void state_folder_close(state_folder *s) {
    if (s->descriptor >= 0) {
        privacy_end();
        close(s->descriptor);
    }
    model_settings_free(s->started_settings);
}

bool state_folder_save(state_folder *s, const state_record *r, error *err) {
    json_t *start = json_pack("{so ss so}", "from", json_any_string(s->started_from.text), "digest",
                              s->started_digest.text, "settings",
                              config_to_json(model_settings_fields, s->started_settings));
    json_t *document =
        json_pack("{si so sI so so sb so so}", "format", STATE_FORMAT, "journal",
                  json_hex(r->journal), "serial", (json_int_t)r->serial, "serving",
                  version_to_json(&r->serving), "previous", version_to_json(&r->previous), "paused",
                  r->paused, "lineage", lineage_to_json(&r->lineage), "started_with", start);
    if (!json_save(document, state_folder_file(s, STATE_FILE).text, err))
        return false;
    s->record = *r;
    return true;
}

/* The random part keeps the versions of different state folders apart. */
version_record state_record_add_version(state_record *record, uint64_t file, digest_text source) {
    record->serial++;
    version_record v = {.file = file ? file : record->serial, .source = source};
    snprintf(v.name, sizeof v.name, "v%" PRIu64 "-%08" PRIx64, record->serial,
             hash_entropy() >> 32);
    return v;
}

typedef struct {
    int folder;
    const state_record *kept;
} sweeping;

static bool sweep_entry(void *context, const char *name, error *err) {
    (void)err;
    const sweeping *s = context;
    if (!span_starts_with(span_of(name), span_of(STORE_PREFIX)) &&
        !span_starts_with(span_of(name), span_of(LOADED_PREFIX)))
        return true;
    char *suffix;
    uint64_t file = strtoull(strchr(name, '-') + 1, &suffix, 10);
    bool is_store = strcmp(suffix, ".mdb") == 0 || strcmp(suffix, ".mdb-lock") == 0 ||
                    strcmp(suffix, ".mdb" DAMAGE_NOTE_SUFFIX) == 0 ||
                    span_starts_with(span_of(suffix), span_of(".mdb" STORE_UPGRADE_SUFFIX));
    if (is_store && file != s->kept->serving.file && file != s->kept->previous.file)
        unlinkat(s->folder, name, 0);
    return true;
}

void state_folder_sweep(const state_folder *s, const state_record *kept) {
    error ignored; /* what is left now goes at the next sweep */
    folder_visit(s->path.text, sweep_entry, &(sweeping){s->descriptor, kept}, &ignored);
}
