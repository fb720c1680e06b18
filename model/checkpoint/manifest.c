#include "model/checkpoint/manifest.h"

#include "base/files.h"
#include "model/checkpoint/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

enum { LARGEST_MANIFEST = 8 << 20, HASH_DIGITS = 16 };

/* The manifest holds its own checksum: that of its bytes, with these digits in the checksum's
 * place. It is written as the last member. */
#define BLANK_CHECKSUM "0000000000000000"

static char *find_last(char *text, const char *wanted) {
    char *last = NULL;
    for (char *at = text; (at = strstr(at, wanted)); at++)
        last = at;
    return last;
}

static bool check_own_checksum(const json_t *document, span text, error *err) {
    const char *digits;
    uint64_t expected;
    if (!json_take(document, err, "{ss}", "manifest_xxh3", &digits) ||
        !json_parse_hex(digits, &expected, err))
        return false;
    char *place = find_last((char *)text.data, digits);
    if (place)
        memset(place, '0', HASH_DIGITS);
    return hash_bytes(text.data, text.size) == expected ||
           fail(err, ERROR_INVALID,
                "its checksum does not match, so it was edited or damaged (to change a setting, "
                "use --set or a config)");
}

static bool read_members(manifest *m, const json_t *document, error *err) {
    json_t *settings, *files;
    const char *digits;
    if (!json_take(document, err, "{so so ss}", "settings", &settings, "files", &files, "digest",
                   &digits) ||
        !json_take_count(document, "format", &m->format, err) ||
        !progress_from_manifest(document, &m->progress, err))
        return false;
    m->files = json_incref(files);
    m->run = json_incref(json_object_get(document, "run"));
    snprintf(m->digest.text, sizeof m->digest.text, "%s", digits);
    m->settings = model_settings_from_json(settings, err);
    return m->settings != NULL;
}

static bool parse(manifest *m, span text, error *err) {
    json_t *document = json_parse(text, err);
    bool ok = document && json_check_format(document, CHECKPOINT_FORMAT, err) &&
              check_own_checksum(document, text, err) && read_members(m, document, err);
    json_decref(document);
    return ok;
}

bool manifest_read(manifest *m, const char *folder, error *err) {
    *m = (manifest){0};
    path_buffer path;
    if (!path_format(&path, err, "%s/" MANIFEST_FILE, folder))
        return false;
    struct stat facts;
    if (stat(folder, &facts) != 0)
        return fail(err, ERROR_INVALID, "%s: there is no such checkpoint", folder);
    if (!S_ISDIR(facts.st_mode))
        return fail(err, ERROR_INVALID, "%s is a file, but a checkpoint is a folder", folder);
    if (!path_exists(path.text))
        return fail(err, ERROR_INVALID, "%s is missing, so this is no complete checkpoint folder",
                    path.text);
    arena memory = {0};
    span text;
    bool ok = file_read_whole(path.text, LARGEST_MANIFEST, &memory, &text, err) &&
              (parse(m, text, err) || fail_at(err, "%s", path.text));
    arena_free(&memory);
    return ok;
}

bool manifest_is_unfinished(const manifest *m) {
    return json_is_false(json_object_get(m->run, "finished"));
}

bool manifest_look_for(const char *folder, bool *is_ours, error *err) {
    path_buffer path;
    *is_ours = false;
    if (!path_format(&path, err, "%s/" MANIFEST_FILE, folder))
        return false;
    if (!path_exists(path.text))
        return true;
    arena memory = {0};
    span text;
    bool is_read = file_read_whole(path.text, LARGEST_MANIFEST, &memory, &text, err);
    *is_ours = is_read && strstr(text.data, "\"manifest_xxh3\"");
    arena_free(&memory);
    return is_read || err->kind == ERROR_INVALID;
}

static json_t *to_json(const manifest *m) {
    json_t *head = json_pack("{si ss ss}", "format", CHECKPOINT_FORMAT, "written_by",
                             "clickd " CLICKD_VERSION, "digest", m->digest.text);
    return json_joined(json_joined(head, progress_to_manifest(&m->progress)),
                       json_pack("{so sO sO* ss}", "settings",
                                 config_to_json(model_settings_fields, m->settings), "files",
                                 m->files, "run", m->run, "manifest_xxh3", BLANK_CHECKSUM));
}

static void sign(char *text) {
    char digits[HASH_DIGITS + 1];
    snprintf(digits, sizeof digits, "%016" PRIx64, hash_bytes(text, strlen(text)));
    char *place = find_last(text, BLANK_CHECKSUM);
    for (size_t i = 0; place && i < HASH_DIGITS; i++)
        place[i] = digits[i];
}

bool manifest_write(const manifest *m, const char *folder, error *err) {
    arena memory = {0};
    path_buffer path;
    json_t *document = to_json(m);
    const char *text = json_text(document, true, &memory, err);
    char *line = text ? arena_format(&memory, err, "%s\n", text) : NULL;
    if (line)
        sign(line);
    bool ok = line && path_format(&path, err, "%s/" MANIFEST_FILE, folder) &&
              file_replace(path.text, span_of(line), err);
    json_decref(document);
    arena_free(&memory);
    return ok;
}

void manifest_free(manifest *m) {
    model_settings_free(m->settings);
    json_decref(m->files);
    json_decref(m->run);
    *m = (manifest){0};
}

model_settings *manifest_settings_under(const manifest *m, const config_node *config,
                                        feature_leeway leeway, error *err) {
    return model_settings_override(m->settings, config, leeway,
                                   "leave the model's shape to the checkpoint", err);
}

bool manifest_add_file(manifest *m, const char *name, file_checksum checksum, error *err) {
    if (!m->files)
        m->files = json_object();
    json_t *entry =
        json_pack("{sI so}", "bytes", (json_int_t)checksum.bytes, "xxh3", json_hex(checksum.hash));
    return json_object_set_new(m->files, name, entry) == 0 ||
           fail(err, ERROR_FAILED, "out of memory");
}

bool manifest_find_file(const manifest *m, const char *name, file_checksum *checksum, error *err) {
    const json_t *entry = json_object_get(m->files, name);
    const char *digits;
    if (!entry)
        return fail(err, ERROR_INVALID, MANIFEST_FILE " does not list it");
    return (json_take_count(entry, "bytes", &checksum->bytes, err) &&
            json_take(entry, err, "{ss}", "xxh3", &digits) &&
            json_parse_hex(digits, &checksum->hash, err)) ||
           fail_at(err, "its entry in " MANIFEST_FILE);
}

uint64_t manifest_total_bytes(const manifest *m) {
    uint64_t total = 0;
    for (void *at = json_object_iter(m->files); at; at = json_object_iter_next(m->files, at))
        total += (uint64_t)json_integer_value(json_object_get(json_object_iter_value(at), "bytes"));
    return total;
}
