#include "base/privacy.h"

#include "base/files.h"

#include <fnmatch.h>
#include <libgen.h>
#include <unistd.h>

/* Known by its inode, since many paths may lead to it. */
static struct stat private_folder;
static bool has_private_folder;

static bool close_to_others(const char *path, const struct stat *facts) {
    return !(facts->st_mode & OTHER_USERS) ||
           chmod(path, facts->st_mode & ALLPERMS & ~(mode_t)OTHER_USERS) == 0;
}

static bool matches_any(const char *const *patterns, const char *name) {
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

typedef struct {
    const char *folder;
    const char *const *names;
    bool is_open_to_all;
} closing;

/* An entry of another owner cannot be changed. Its group may be how this user reaches it, so only
 * the rights of everyone else are a reason to stop. */
static bool close_entry(void *context, const char *name, error *err) {
    const closing *c = context;
    path_buffer path;
    struct stat facts;
    if (!matches_any(c->names, name))
        return true;
    if (!path_format(&path, err, "%s/%s", c->folder, name))
        return false;
    if (lstat(path.text, &facts) != 0 || S_ISLNK(facts.st_mode) ||
        close_to_others(path.text, &facts) || !(c->is_open_to_all && facts.st_mode & S_IROTH))
        return true;
    return fail(err, ERROR_FAILED,
                "%s can be read by every user, and this user may not change that; give it to this "
                "user with chown, or close it with chmod o=",
                path.text);
}

bool privacy_begin(const char *folder, const char *const *names, error *err) {
    if (stat(folder, &private_folder) != 0)
        return fail_errno(err, "%s", folder);
    has_private_folder = true;
    bool is_own = private_folder.st_uid == geteuid() && !(private_folder.st_mode & S_ISVTX);
    bool is_closed = is_own && close_to_others(folder, &private_folder);
    closing c = {folder, names, .is_open_to_all = !is_closed && private_folder.st_mode & S_IXOTH};
    return folder_visit(folder, close_entry, &c, err);
}

void privacy_end(void) {
    has_private_folder = false;
}

mode_t privacy_mode(const char *path, mode_t usual) {
    path_buffer copy;
    struct stat parent;
    error too_long;
    bool is_inside = has_private_folder && path_format(&copy, &too_long, "%s", path) &&
                     stat(dirname(copy.text), &parent) == 0 &&
                     parent.st_dev == private_folder.st_dev &&
                     parent.st_ino == private_folder.st_ino;
    return is_inside ? usual & ~(mode_t)OTHER_USERS : usual;
}
