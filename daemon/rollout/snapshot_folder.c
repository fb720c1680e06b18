#include "daemon/rollout/snapshot_folder.h"

#include "base/clock.h"
#include "base/time_text.h"
#include "model/checkpoint/draft.h"
#include "model/checkpoint/manifest.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

/* snapshot_folder_init checks that there is room for any of our names. */
static path_buffer path_in(const snapshot_folder *f, const char *name) {
    path_buffer path;
    error impossible;
    path_format(&path, &impossible, "%s/%s", f->path.text, name);
    return path;
}

bool snapshot_folder_init(snapshot_folder *f, const state_folder *state, const char *path,
                          error *err) {
    path_buffer longest;
    f->journal = state->record.journal;
    return path_absolute(&f->path, path ? path : state_folder_file(state, "snapshots").text, err) &&
           path_format(&longest, err, "%s/%*s", f->path.text, NAME_MAX, "");
}

path_buffer snapshot_folder_path(const snapshot_folder *f, const snapshot *s) {
    return path_in(f, s->name);
}

path_buffer snapshot_folder_scratch(const snapshot_folder *f) {
    char name[32];
    snprintf(name, sizeof name, "." SNAPSHOT_PREFIX "%016" PRIx64, f->journal);
    return path_in(f, name);
}

bool snapshot_folder_clear_scratch(const snapshot_folder *f, error *err) {
    path_buffer scratch = snapshot_folder_scratch(f);
    bool ok = checkpoint_clear_drafts(scratch.text, err);
    path_remove(scratch.text);
    return ok;
}

/* Later releases must give the same name, or they would not know these snapshots for their own. The
 * time has no colons, which scp and some file systems take amiss. */
static void fill_in_name(const snapshot_folder *f, snapshot *s) {
    time_text time = time_format(s->time);
    char *end = stpcpy(s->name, SNAPSHOT_PREFIX);
    const char *limit = s->name + sizeof s->name;
    for (const char *c = time.text; *c; c++)
        if (*c != '-' && *c != ':')
            *end++ = *c;
    end += snprintf(end, (size_t)(limit - end), "-step%" PRIu64 "-v%" PRIu64, s->step, s->serial);
    hash128 mark = hash_bytes_128(s->name, (size_t)(end - s->name), f->journal);
    snprintf(end, (size_t)(limit - end), "-%08" PRIx64, mark.low >> 32);
}

static bool read_name(const snapshot_folder *f, const char *name, snapshot *s) {
    const char *step = strstr(name, "-step"), *serial = step ? strstr(step, "-v") : NULL;
    if (!serial || (size_t)(step - name) != strlen(SNAPSHOT_PREFIX "20260301T143005.250Z"))
        return false;
    const char *t = name + strlen(SNAPSHOT_PREFIX);
    time_text time;
    snprintf(time.text, sizeof time.text, "%.4s-%.2s-%.5s:%.2s:%.7s", t, t + 4, t + 6, t + 11,
             t + 13);
    *s = (snapshot){.step = strtoull(step + strlen("-step"), NULL, 10),
                    .serial = strtoull(serial + strlen("-v"), NULL, 10)};
    error not_ours;
    if (!time_parse(time.text, 0, &s->time, &not_ours))
        return false;
    fill_in_name(f, s);
    return strcmp(s->name, name) == 0;
}

bool snapshot_folder_publish(const snapshot_folder *f, snapshot *s, error *err) {
    fill_in_name(f, s);
    path_buffer path = path_in(f, s->name);
    if (rename(snapshot_folder_scratch(f).text, path.text) != 0)
        return fail_errno(err, "%s", path.text);
    return folder_sync_entry(path.text, err);
}

/* Someone may have put a link or another checkpoint under the name. */
static bool is_as_written(const snapshot_folder *f, snapshot *s) {
    path_buffer path = path_in(f, s->name);
    struct stat facts;
    manifest m = {0};
    error unreadable;
    bool same = lstat(path.text, &facts) == 0 && S_ISDIR(facts.st_mode) &&
                manifest_read(&m, path.text, &unreadable) &&
                m.progress.position.journal == f->journal && m.progress.step == s->step;
    s->rows = m.progress.rows;
    manifest_free(&m);
    return same;
}

typedef struct {
    const snapshot_folder *folder;
    snapshot_list found;
} listing;

static bool list_entry(void *context, const char *name, error *err) {
    listing *l = context;
    snapshot s;
    if (!read_name(l->folder, name, &s) || !is_as_written(l->folder, &s))
        return true;
    if (!array_reserve(&l->found, l->found.count + 1, err))
        return false;
    l->found.items[l->found.count++] = s;
    return true;
}

/* A snapshot from the future was taken before the clock was put back, and must not outlive all
 * others. */
static int newest_first(const void *first, const void *second, void *context) {
    uint64_t a = ((const snapshot *)first)->time, b = ((const snapshot *)second)->time;
    uint64_t now = *(const uint64_t *)context;
    if ((a > now) != (b > now))
        return a > now ? 1 : -1;
    return (a < b) - (a > b);
}

static bool list_snapshots(listing *l, error *err) {
    const char *path = l->folder->path.text;
    if (path_exists(path) && !folder_visit(path, list_entry, l, err))
        return false;
    uint64_t now = clock_wall_ms();
    if (l->found.count > 1)
        qsort_r(l->found.items, l->found.count, sizeof(snapshot), newest_first, &now);
    return true;
}

bool snapshot_folder_list(const snapshot_folder *f, snapshot_list *all, error *err) {
    listing l = {.folder = f};
    bool ok = list_snapshots(&l, err);
    *all = l.found;
    return ok;
}

bool snapshot_folder_newest(const snapshot_folder *f, snapshot *newest, error *err) {
    listing l = {.folder = f};
    bool ok = list_snapshots(&l, err);
    *newest = ok && l.found.count > 0 ? l.found.items[0] : (snapshot){0};
    free(l.found.items);
    return ok;
}

/* A snapshot is first moved to the scratch path, so that a crash leaves no half of it under a
 * snapshot's name. */
static bool remove_snapshot(const snapshot_folder *f, const snapshot *s, error *err) {
    path_buffer path = path_in(f, s->name), scratch = snapshot_folder_scratch(f);
    if (!checkpoint_check_target(path.text, err)) {
        bool holds_other_files = err->kind == ERROR_PRECONDITION;
        return holds_other_files;
    }
    if (rename(path.text, scratch.text) != 0)
        return fail_errno(err, "cannot remove %s", path.text);
    path_remove(scratch.text);
    if (!path_exists(scratch.text))
        return true;
    rename(scratch.text, path.text);
    return fail(err, ERROR_FAILED, "cannot remove the files in %s", path.text);
}

bool snapshot_folder_prune(const snapshot_folder *f, const snapshot *newest, size_t kept,
                           error *err) {
    listing l = {.folder = f};
    bool listed = !path_exists(path_in(f, newest->name).text) || list_snapshots(&l, err);
    bool ok = listed;
    for (size_t i = 0, counted = 1; listed && i < l.found.count; i++) {
        const snapshot *s = &l.found.items[i];
        error failure;
        if (strcmp(s->name, newest->name) == 0 || ++counted <= kept ||
            remove_snapshot(f, s, &failure))
            continue;
        *err = failure;
        ok = false;
    }
    free(l.found.items);
    return ok;
}
