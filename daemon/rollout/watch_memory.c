#include "daemon/rollout/watch_memory.h"

#include "base/json/stored.h"

#include <stdio.h>

/* Checkpoints that are gone may come back, as when a mount fails or a folder is copied anew. */
enum { WATCHED_FORMAT = 2, MOST_GONE = 1000 };

static bool same_digest(digest_text a, digest_text b) {
    return strcmp(a.text, b.text) == 0;
}

static bool add_seen(watch_memory *m, const char *name, const char *digits, error *err) {
    if (!array_reserve(&m->seen, m->seen.count + 1, err))
        return false;
    seen_checkpoint *seen = &m->seen.items[m->seen.count++];
    snprintf(seen->name, sizeof seen->name, "%s", name);
    snprintf(seen->digest.text, sizeof seen->digest.text, "%s", digits);
    return true;
}

static bool add_refusal(watch_memory *m, uint64_t fingerprint, bool is_problem, const char *reason,
                        error *err) {
    if (!array_reserve(&m->refusals, m->refusals.count + 1, err))
        return false;
    refusal *r = &m->refusals.items[m->refusals.count++];
    *r = (refusal){.fingerprint = fingerprint, .is_problem = is_problem};
    error_set(&r->reason, ERROR_INVALID, "%s", reason);
    return true;
}

static bool read_lists(watch_memory *m, const json_t *seen, const json_t *refused, error *err) {
    const char *name, *digits, *reason;
    if (!json_is_array(seen) || !json_is_array(refused))
        return fail(err, ERROR_INVALID, "\"seen\" and \"refused\" must be lists");
    for (size_t i = 0; i < json_array_size(seen); i++)
        if (!json_take(json_array_get(seen, i), err, "{ss ss}", "name", &name, "digest", &digits) ||
            !add_seen(m, name, digits, err))
            return false;
    for (size_t i = 0; i < json_array_size(refused); i++) {
        uint64_t fingerprint;
        int is_problem;
        if (!json_take(json_array_get(refused, i), err, "{ss sb ss}", "fingerprint", &digits,
                       "problem", &is_problem, "reason", &reason) ||
            !json_parse_hex(digits, &fingerprint, err) ||
            !add_refusal(m, fingerprint, is_problem, reason, err))
            return false;
    }
    return true;
}

static bool read_document(watch_memory *m, const json_t *document, error *err) {
    json_t *folder, *seen, *refused;
    const char *last_loaded;
    if (!json_take(document, err, "{so ss so so}", "folder", &folder, "last_loaded", &last_loaded,
                   "seen", &seen, "refused", &refused))
        return false;
    json_t *own_folder = json_any_string(m->folder.text);
    m->has_begun = json_equal(folder, own_folder);
    json_decref(own_folder);
    if (!m->has_begun)
        return true;
    m->is_unsaved = json_integer_value(json_object_get(document, "format")) < WATCHED_FORMAT;
    snprintf(m->last_loaded.text, sizeof m->last_loaded.text, "%s", last_loaded);
    return read_lists(m, seen, refused, err);
}

bool watch_memory_read(watch_memory *m, const char *state, const char *folder, error *err) {
    *m = (watch_memory){0};
    if (!path_format(&m->file, err, "%s/watched.json", state) ||
        !path_format(&m->folder, err, "%s", folder))
        return false;
    if (!path_exists(m->file.text))
        return true;
    json_t *document = json_read_saved(m->file.text, WATCHED_FORMAT, err);
    bool ok = document && (read_document(m, document, err) || fail_at(err, "%s", m->file.text));
    json_decref(document);
    return ok || fail(err, err->kind, "%s (without that file, the folder is watched afresh)",
                      err->message);
}

void watch_memory_free(watch_memory *m) {
    free(m->seen.items);
    free(m->refusals.items);
}

static json_t *to_json(const watch_memory *m) {
    json_t *seen = json_array(), *refused = json_array();
    int failed = 0;
    for (size_t i = 0; i < m->seen.count; i++) {
        const seen_checkpoint *s = &m->seen.items[i];
        failed |= json_array_append_new(
            seen, json_pack("{so ss}", "name", json_any_string(s->name), "digest", s->digest.text));
    }
    for (size_t i = 0; i < m->refusals.count; i++) {
        const refusal *r = &m->refusals.items[i];
        failed |= json_array_append_new(
            refused, json_pack("{so sb so}", "fingerprint", json_hex(r->fingerprint), "problem",
                               r->is_problem, "reason", json_any_string(r->reason.message)));
    }
    json_t *document = json_pack("{si so ss so so}", "format", WATCHED_FORMAT, "folder",
                                 json_any_string(m->folder.text), "last_loaded",
                                 m->last_loaded.text, "seen", seen, "refused", refused);
    if (!failed)
        return document;
    json_decref(document);
    return NULL;
}

bool watch_memory_save(watch_memory *m, error *err) {
    m->is_unsaved = m->is_unsaved && !json_save(to_json(m), m->file.text, err);
    return !m->is_unsaved;
}

/* What the name stood for last. */
static const seen_checkpoint *seen_as(const watch_memory *m, const char *name) {
    for (size_t i = m->seen.count; i-- > 0;)
        if (strcmp(m->seen.items[i].name, name) == 0)
            return &m->seen.items[i];
    return NULL;
}

/* Putting an earlier checkpoint back under its own name, or pointing a link at it, is a request to
 * load it. But a link such as "latest" often just follows its checkpoint into the folder, and is no
 * news then. */
bool watch_memory_is_new(const watch_memory *m, const candidate *c) {
    const seen_checkpoint *before = seen_as(m, c->name);
    bool is_replaced =
        before && c->files.digest.text[0] && !same_digest(before->digest, c->files.digest);
    if (is_replaced && c->is_link)
        return !same_digest(m->last_loaded, c->files.digest);
    for (size_t i = 0; i < m->seen.count; i++) {
        const seen_checkpoint *seen = &m->seen.items[i];
        bool is_put_back = is_replaced && strcmp(seen->name, c->name) == 0;
        if (same_digest(seen->digest, c->files.digest) && !is_put_back)
            return false;
    }
    return true;
}

/* What the name stood for before is still remembered, for it may come back under another. */
bool watch_memory_note_seen(watch_memory *m, const candidate *c, error *err) {
    const seen_checkpoint *before = seen_as(m, c->name);
    if (before && same_digest(before->digest, c->files.digest))
        return true;
    m->is_unsaved = true;
    return add_seen(m, c->name, c->files.digest.text, err);
}

refusal *watch_memory_refusal(const watch_memory *m, const candidate *c) {
    for (size_t i = 0; i < m->refusals.count; i++)
        if (m->refusals.items[i].fingerprint == c->files.fingerprint)
            return &m->refusals.items[i];
    return NULL;
}

bool watch_memory_note_refusal(watch_memory *m, const candidate *c, error *err) {
    m->is_unsaved = true;
    return add_refusal(m, c->files.fingerprint, true, c->files.fault.message, err);
}

static bool applies(const refusal *r, const candidate_list *found) {
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].is_new && found->items[i].files.fingerprint == r->fingerprint)
            return true;
    return false;
}

typedef enum { STILL_THERE, RENAMED, GONE } whereabouts;

static whereabouts locate(const watch_memory *m, const seen_checkpoint *seen,
                          const candidate_list *found) {
    whereabouts where = GONE;
    for (size_t i = 0; i < found->count; i++) {
        const candidate *c = &found->items[i];
        if (strcmp(c->name, seen->name) == 0 && seen_as(m, c->name) == seen)
            return STILL_THERE;
        if (!c->is_new && c->files.form == CANDIDATE_WHOLE &&
            same_digest(c->files.digest, seen->digest))
            where = RENAMED;
    }
    return where;
}

void watch_memory_tidy(watch_memory *m, const candidate_list *found) {
    size_t refusals = 0, seen = 0;
    for (size_t i = 0; i < m->refusals.count; i++)
        if (applies(&m->refusals.items[i], found))
            m->refusals.items[refusals++] = m->refusals.items[i];
    for (size_t i = 0; i < m->seen.count; i++) {
        whereabouts where = locate(m, &m->seen.items[i], found);
        bool has_room = seen + (m->seen.count - i) <= found->count + MOST_GONE;
        if (where == STILL_THERE || (where == GONE && has_room))
            m->seen.items[seen++] = m->seen.items[i];
    }
    m->is_unsaved |= refusals < m->refusals.count || seen < m->seen.count;
    m->refusals.count = refusals;
    m->seen.count = seen;
}
