#include "model/checkpoint/draft.h"

#include "model/checkpoint/layout.h"
#include "model/checkpoint/manifest.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A draft's name is its target's, PARTIAL and some digits. */
#define PARTIAL ".partial-"
#define REPLACED "-replaced"
enum { DRAFT_DIGITS = 8 };

/* For file systems that cannot exchange two names. A crash in between leaves both folders. */
static bool swap_in_two_steps(const char *draft, const char *path, error *err) {
    path_buffer aside;
    if (!path_format(&aside, err, "%s" REPLACED, draft))
        return false;
    if (rename(path, aside.text) != 0)
        return fail_errno(err, "cannot move the old checkpoint aside");
    if (rename(draft, path) != 0) {
        error_set_errno(err, "cannot rename %s", draft);
        rename(aside.text, path);
        return false;
    }
    rename(aside.text, draft);
    return true;
}

/* Afterwards `draft` names what was replaced, if anything. */
static bool publish(const char *draft, const char *path, error *err) {
    if (!path_exists(path))
        return rename(draft, path) == 0 || fail_errno(err, "cannot rename %s", draft);
    return renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_EXCHANGE) == 0 ||
           swap_in_two_steps(draft, path, err);
}

typedef struct {
    const char *path;
    bool is_unfinished;
    const error *unreadable; /* why the manifest cannot be read, or NULL */
    size_t entries;
} occupied_folder;

static bool accept_entry(void *context, const char *name, error *err) {
    occupied_folder *folder = context;
    path_buffer path;
    struct stat facts;
    folder->entries++;
    bool is_of_a_run = strcmp(name, RUN_SCORES_FILE) == 0 || strcmp(name, RUN_BEST_FOLDER) == 0;
    if (is_of_a_run && folder->is_unfinished)
        return true;
    if (is_of_a_run && folder->unreadable)
        return fail(err, ERROR_PRECONDITION, "%s; its folder also holds \"%s\", so choose another",
                    folder->unreadable->message, name);
    if (!path_format(&path, err, "%s/%s", folder->path, name))
        return false;
    bool is_known = is_checkpoint_file(name) || strcmp(name, STREAM_PLACE_FILE) == 0 ||
                    strcmp(name, SINCE_FILE) == 0;
    return (is_known && lstat(path.text, &facts) == 0 && !S_ISDIR(facts.st_mode)) ||
           fail(err, ERROR_PRECONDITION,
                "%s holds \"%s\", which is no part of a checkpoint; choose another folder",
                folder->path, span_printable(span_of(name)).text);
}

/* Another program's files may have the same names, so the manifest must be one of ours. */
static bool check_replaceable(const char *path, error *err) {
    manifest m;
    error fault;
    bool is_read = manifest_read(&m, path, &fault);
    occupied_folder folder = {path, is_read && manifest_is_unfinished(&m),
                              .unreadable = is_read ? NULL : &fault};
    manifest_free(&m);
    bool is_ours;
    return folder_visit(path, accept_entry, &folder, err) &&
           manifest_look_for(path, &is_ours, err) &&
           (folder.entries == 0 || is_ours ||
            fail(err, ERROR_PRECONDITION,
                 "%s is not a checkpoint, and not empty; remove it, or choose another folder",
                 path));
}

bool checkpoint_check_target(const char *path, error *err) {
    path_buffer target;
    if (!path_absolute(&target, path, err) ||
        (path_exists(target.text) && !check_replaceable(target.text, err)))
        return false;
    const char *name = strrchr(target.text, '/') + 1;
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return fail(err, ERROR_USAGE, "%s: give the checkpoint a folder name of its own", path);
    const char *parent = dirname(target.text);
    return folder_create(parent, err) &&
           (access(parent, W_OK) == 0 || fail_errno(err, "cannot write in %s", parent));
}

static bool name_draft(checkpoint_draft *d, const char *path, error *err) {
    d->path = path;
    return checkpoint_check_target(path, err) && path_absolute(&d->target, path, err) &&
           path_format(&d->folder, err, "%s" PARTIAL "%0*" PRIx64, d->target.text, DRAFT_DIGITS,
                       hash_entropy() >> 32);
}

bool checkpoint_draft_begin(checkpoint_draft *d, const char *path, error *err) {
    return name_draft(d, path, err) &&
           (folder_create(d->folder.text, err) || fail_at(err, "cannot save %s", path));
}

bool checkpoint_draft_end(checkpoint_draft *d, bool ok, error *err) {
    ok = ok && checkpoint_check_target(d->path, err) &&
         publish(d->folder.text, d->target.text, err) && folder_sync_entry(d->target.text, err);
    path_remove(d->folder.text);
    return ok || fail_at(err, "cannot save %s", d->path);
}

bool checkpoint_remove(const char *path, error *err) {
    checkpoint_draft d;
    if (!name_draft(&d, path, err))
        return false;
    if (rename(d.target.text, d.folder.text) != 0)
        return fail_errno(err, "cannot remove %s", path);
    bool ok = folder_sync_entry(d.target.text, err);
    path_remove(d.folder.text);
    return ok;
}

static bool clear_draft(void *context, const char *name, error *err) {
    const char *target = context, *own_name = strrchr(target, '/') + 1;
    size_t length = strlen(own_name);
    if (strncmp(name, own_name, length) != 0 ||
        strncmp(name + length, PARTIAL, strlen(PARTIAL)) != 0)
        return true;
    const char *digits = name + length + strlen(PARTIAL);
    if (strspn(digits, "0123456789abcdef") != DRAFT_DIGITS)
        return true;
    bool was_moved_aside = strcmp(digits + DRAFT_DIGITS, REPLACED) == 0;
    path_buffer draft;
    if (!path_format(&draft, err, "%s%s", target, name + length))
        return false;
    if (was_moved_aside && !path_exists(target))
        return rename(draft.text, target) == 0 || fail_errno(err, "cannot rename %s", draft.text);
    if (was_moved_aside || digits[DRAFT_DIGITS] == '\0')
        path_remove(draft.text);
    return true;
}

bool checkpoint_clear_drafts(const char *path, error *err) {
    path_buffer target, parent;
    if (!path_absolute(&target, path, err))
        return false;
    parent = target;
    const char *folder = dirname(parent.text);
    return !path_exists(folder) || folder_visit(folder, clear_draft, target.text, err);
}
