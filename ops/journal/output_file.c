#include "ops/journal/output_file.h"

#include "base/hash.h"
#include "base/stop_signal.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A link stays one. The draft is hidden, so that what a crash leaves is not read with its folder.
 */
static bool name_draft(output_file *f, const char *path, error *err) {
    if (!realpath(path, f->target.text) && !path_absolute(&f->target, path, err))
        return false;
    const char *folder = f->target.text, *name = strrchr(folder, '/') + 1;
    return path_format(&f->draft, err, "%.*s.%.200s.partial-%08" PRIx64, (int)(name - folder),
                       folder, name, hash_entropy() >> 32);
}

bool output_file_open(output_file *f, const char *path, error *err) {
    *f = (output_file){path ? NULL : stdout, .name = path ? path : "standard output"};
    signal(SIGXFSZ, SIG_IGN);
    if (!path)
        return true;
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)) {
        f->stream = fopen(path, "we");
    } else if (name_draft(f, path, err)) {
        stop_signal_catch();
        f->stream = fopen(f->draft.text, "wxe");
    } else {
        return false;
    }
    return f->stream || fail_errno(err, "cannot write to %s", path);
}

bool output_file_check(const output_file *f, error *err) {
    if (stop_signal_arrived())
        return fail(err, ERROR_UNAVAILABLE, "stopped by a signal; %s was not written", f->name);
    return !ferror(f->stream) || fail_errno(err, "cannot write to %s", f->name);
}

static bool publish(const output_file *f, error *err) {
    if (fsync(fileno(f->stream)) != 0 || rename(f->draft.text, f->target.text) != 0)
        return fail_errno(err, "cannot write to %s", f->name);
    return folder_sync_entry(f->target.text, err);
}

bool output_file_finish(output_file *f, bool ok, error *err) {
    if (!f->stream)
        return false;
    bool has_draft = f->draft.text[0] != '\0';
    fflush(f->stream);
    ok = ok && output_file_check(f, err) && (!has_draft || publish(f, err));
    if (f->stream != stdout)
        fclose(f->stream);
    if (!ok && has_draft)
        unlink(f->draft.text);
    return ok;
}
