#include "daemon/rollout/watch_scan.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/rollout/snapshot_folder.h"
#include "model/checkpoint/layout.h"
#include "model/checkpoint/manifest.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool watched_folder_init(watched_folder *f, const char *path, uint64_t journal, error *err) {
    path_buffer longest;
    *f = (watched_folder){.journal = journal};
    return path_absolute(&f->path, path, err) &&
           path_format(&longest, err, "%s/%*s/%*s", f->path.text, NAME_MAX, "", NAME_MAX, "");
}

path_buffer candidate_path(const watched_folder *f, const candidate *c) {
    path_buffer path;
    error impossible; /* watched_folder_init has checked the path's length */
    path_format(&path, &impossible, "%s%s%s", f->path.text, c->name[0] ? "/" : "", c->name);
    return path;
}

static bool stat_in(const char *folder, const char *name, struct stat *facts) {
    path_buffer path;
    error too_long;
    return path_format(&path, &too_long, "%s/%s", folder, name) && stat(path.text, facts) == 0;
}

static uint64_t nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

typedef struct {
    const char *folder;
    uint64_t fingerprint;
    bool may_be_checkpoint;
} survey;

/* Every file counts, since rsync writes under a hidden name. Tools can set a file's time of
 * modification back, but not that of change. */
static bool survey_file(void *context, const char *name, error *err) {
    (void)err;
    survey *s = context;
    struct stat facts = {0};
    stat_in(s->folder, name, &facts);
    uint64_t words[] = {hash_bytes(name, strlen(name)), (uint64_t)facts.st_size,
                        nanoseconds(facts.st_mtim), nanoseconds(facts.st_ctim)};
    s->fingerprint += hash_bytes(words, sizeof words);
    s->may_be_checkpoint |= is_checkpoint_file(name);
    return true;
}

/* The manifest's bytes count too: where file times are coarse, two checkpoints may agree in all
 * else. 0 if it cannot be read. */
static uint64_t hash_manifest(const char *folder) {
    path_buffer path;
    int descriptor;
    uint64_t size, hash = 0;
    error ignored;
    if (!path_format(&path, &ignored, "%s/" MANIFEST_FILE, folder) ||
        !file_open(path.text, &descriptor, &size, &ignored))
        return 0;
    bool ok = hash_file(descriptor, size, &hash, &ignored);
    close(descriptor);
    return ok ? hash : 0;
}

/* A folder that is closed to us may be a checkpoint too, and the operator should hear of it. */
static survey survey_folder(const char *folder) {
    survey s = {folder, hash_manifest(folder), false};
    error closed;
    if (!folder_visit(folder, survey_file, &s, &closed))
        return (survey){folder, hash_bytes(folder, strlen(folder)), true};
    return s;
}

bool candidate_has_changed(const watched_folder *f, const candidate *c) {
    path_buffer path = candidate_path(f, c);
    return survey_folder(path.text).fingerprint != c->files.fingerprint;
}

static bool check_sizes(const char *folder, const manifest *m, error *err) {
    for (void *at = json_object_iter(m->files); at; at = json_object_iter_next(m->files, at)) {
        const char *name = json_object_iter_key(at);
        file_checksum expected;
        struct stat facts;
        if (!manifest_find_file(m, name, &expected, err))
            return fail_at(err, "%s/%s", folder, name);
        if (!stat_in(folder, name, &facts))
            return fail(err, ERROR_INVALID, "%s/%s is missing", folder, name);
        if ((uint64_t)facts.st_size != expected.bytes)
            return fail(err, ERROR_INVALID,
                        "%s/%s has %" PRIu64 " bytes, and the manifest says %" PRIu64, folder, name,
                        (uint64_t)facts.st_size, expected.bytes);
    }
    return true;
}

/* The daemon's own saves are told by their journal's id, so no copy or link can disguise one. */
static bool is_ignored(const watched_folder *f, const candidate *c, const manifest *m) {
    bool is_own = !m->run && m->progress.position.journal == f->journal;
    if (is_own && !span_starts_with(span_of(c->name), span_of(SNAPSHOT_PREFIX)))
        log_info("%s is this daemon's own, so only `clickd load` loads it",
                 candidate_path(f, c).text);
    else if (manifest_is_unfinished(m))
        log_info("%s is not loaded, since its run has not finished", candidate_path(f, c).text);
    return is_own || manifest_is_unfinished(m);
}

static bool read_manifest(const char *folder, manifest *m, uint64_t *written_at, error *err) {
    struct stat facts = {0};
    bool is_there = stat_in(folder, MANIFEST_FILE, &facts);
    if (!is_there && errno != ENOENT)
        return fail_errno(err, "%s", folder);
    if (is_there && !S_ISREG(facts.st_mode))
        return fail(err, ERROR_INVALID, "%s/" MANIFEST_FILE ": not a regular file", folder);
    if (is_there || stat(folder, &facts) == 0)
        *written_at = nanoseconds(facts.st_mtim);
    return manifest_read(m, folder, err);
}

static void inspect(const watched_folder *f, candidate *c) {
    path_buffer path = candidate_path(f, c);
    candidate_files *files = &c->files;
    manifest m = {0};
    if (read_manifest(path.text, &m, &files->written_at, &files->fault)) {
        files->digest = m.digest;
        if (is_ignored(f, c, &m))
            files->form = CANDIDATE_IGNORED;
        else if (check_sizes(path.text, &m, &files->fault))
            files->form = CANDIDATE_WHOLE;
    }
    files->has_fault = files->form == CANDIDATE_PARTIAL;
    manifest_free(&m);
}

static candidate_files recall(const candidate_list *earlier, uint64_t fingerprint) {
    for (size_t i = 0; i < earlier->count; i++) {
        if (earlier->items[i].files.fingerprint != fingerprint)
            continue;
        candidate_files files = earlier->items[i].files;
        files.is_settled = true;
        return files;
    }
    return (candidate_files){.fingerprint = fingerprint, .unchanged_since = clock_seconds()};
}

/* `clickd train` puts weights that it does not trust in OUT-suspect. */
static bool is_draft(const char *name) {
    static const char *const patterns[] = {".*",    "*.partial", "*.partial-*",
                                           "*.tmp", "*-suspect", "lost+found"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

typedef struct {
    const watched_folder *folder;
    candidate_list found;
} scan;

static bool scan_entry(void *context, const char *name, error *err) {
    scan *s = context;
    candidate c = {0};
    snprintf(c.name, sizeof c.name, "%s", name);
    path_buffer path = candidate_path(s->folder, &c);
    struct stat facts;
    if (is_draft(name) || stat(path.text, &facts) != 0 || !S_ISDIR(facts.st_mode))
        return true;
    survey now = survey_folder(path.text);
    if (!now.may_be_checkpoint)
        return true;
    c.is_link = lstat(path.text, &facts) == 0 && S_ISLNK(facts.st_mode);
    c.files = recall(&s->folder->found, now.fingerprint);
    if (c.files.form == CANDIDATE_PARTIAL)
        inspect(s->folder, &c);
    if (!array_reserve(&s->found, s->found.count + 1, err))
        return false;
    s->found.items[s->found.count++] = c;
    return true;
}

static int newest_first(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    if (a->files.written_at != b->files.written_at)
        return a->files.written_at < b->files.written_at ? 1 : -1;
    return strverscmp(b->name, a->name);
}

/* A manifest.json alone proves nothing: it may be another tool's list of the subfolders. */
static bool note_tensor_file(void *context, const char *name, error *err) {
    (void)err;
    *(bool *)context |= is_checkpoint_file(name) && strcmp(name, MANIFEST_FILE) != 0;
    return true;
}

bool watched_folder_scan(watched_folder *f, error *err) {
    struct stat facts;
    if (stat(f->path.text, &facts) != 0 && errno == ENOENT)
        return fail(err, ERROR_NOT_FOUND, "there is no folder %s", f->path.text);
    scan s = {.folder = f};
    bool is_checkpoint = false;
    bool ok =
        folder_visit(f->path.text, note_tensor_file, &is_checkpoint, err) &&
        (is_checkpoint ? scan_entry(&s, "", err) : folder_visit(f->path.text, scan_entry, &s, err));
    if (!ok) {
        free(s.found.items);
        return false;
    }
    if (s.found.count > 1)
        qsort(s.found.items, s.found.count, sizeof(candidate), newest_first);
    free(f->found.items);
    f->found = s.found;
    return true;
}
