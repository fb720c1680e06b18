#include "cli/common/output_file.h"

#include "base/hash.h"
#include "base/stop_signal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The target is where a link leads, so that the link stays. The draft is hidden, so that what a
 * crash leaves is not read with its folder. */
static bool name_draft(output_file *f, const char *path, error *err) {
    if (!realpath(path, f->target.text) && !path_absolute(&f->target, path, err))
        return false;
    const char *folder = f->target.text, *name = strrchr(folder, '/') + 1;
    return path_format(&f->draft, err, "%.*s.%.200s.partial-%08" PRIx64, (int)(name - folder),
                       folder, name, hash_entropy() >> 32);
}

static FILE *create(const char *path, mode_t mode) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    if (!file && descriptor >= 0) {
        close(descriptor);
        unlink(path);
    }
    return file;
}

static bool open_path(output_file *f, const char *path, mode_t mode, error *err) {
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)) {
        f->file = fopen(path, "we");
    } else if (name_draft(f, path, err)) {
        stop_signal_catch();
        f->file = create(f->draft.text, mode);
    } else {
        return false;
    }
    return f->file || fail_errno(err, "cannot write to %s", path);
}

bool output_file_open(output_file *f, const char *path, mode_t mode, compression kind, error *err) {
    *f = (output_file){.file = path ? NULL : stdout, .name = path ? path : "standard output"};
    signal(SIGXFSZ, SIG_IGN);
    if (path && !open_path(f, path, mode, err))
        return false;
    f->stream = kind == COMPRESSION_NONE ? f->file : compression_open(f->file, kind, err);
    return f->stream != NULL;
}

bool output_file_check(const output_file *f, error *err) {
    if (stop_signal_arrived())
        return fail(err, ERROR_UNAVAILABLE, "stopped by a signal; %s was not written", f->name);
    return !ferror(f->stream) || fail_errno(err, "cannot write to %s", f->name);
}

static bool publish(const output_file *f, error *err) {
    if (fsync(fileno(f->file)) != 0 || rename(f->draft.text, f->target.text) != 0)
        return fail_errno(err, "cannot write to %s", f->name);
    return folder_sync_entry(f->target.text, err);
}

bool output_file_finish(output_file *f, bool ok, error *err) {
    if (!f->file)
        return false;
    bool has_draft = f->draft.text[0] != '\0';
    if (f->stream && f->stream != f->file && fclose(f->stream) != 0 && ok)
        ok = fail_errno(err, "cannot write to %s", f->name);
    f->stream = f->file;
    fflush(f->file);
    ok = ok && output_file_check(f, err) && (!has_draft || publish(f, err));
    if (f->file != stdout)
        fclose(f->file);
    if (!ok && has_draft)
        unlink(f->draft.text);
    return ok;
}
