#include "base/files.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/privacy.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

bool path_format(path_buffer *path, error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path->text, sizeof path->text, format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof path->text)
        return fail(err, ERROR_USAGE, "%.80s...: the path is too long", path->text);
    return true;
}

bool path_absolute(path_buffer *absolute, const char *path, error *err) {
    char here[PATH_MAX] = "";
    bool relative = path[0] != '/';
    if (path[0] == '\0')
        return fail(err, ERROR_USAGE, "a path is empty");
    if (relative && !getcwd(here, sizeof here))
        return fail_errno(err, "cannot find the current folder");
    if (!path_format(absolute, err, "%s%s%s", here, relative ? "/" : "", path))
        return false;
    for (size_t end = strlen(absolute->text); end > 1 && absolute->text[end - 1] == '/'; end--)
        absolute->text[end - 1] = '\0';
    return true;
}

bool path_exists(const char *path) {
    return access(path, F_OK) == 0;
}

const char *path_for_scratch(void) {
    const char *folder = getenv("TMPDIR");
    if (folder && folder[0])
        return folder;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

bool file_open(const char *path, int *descriptor, uint64_t *size, error *err) {
    /* O_NONBLOCK, or a pipe in the file's place would hang us. */
    int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (opened < 0)
        return fail_errno(err, "%s", path);
    struct stat facts;
    if (fstat(opened, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        close(opened);
        return fail(err, ERROR_INVALID, "%s: not a regular file", path);
    }
    *descriptor = opened;
    *size = (uint64_t)facts.st_size;
    return true;
}

bool file_read_at(int descriptor, void *data, size_t size, uint64_t offset, error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t moved = pread(descriptor, (char *)data + done, size - done, (off_t)(offset + done));
        if (moved == 0)
            return fail(err, ERROR_INVALID, "the file ends early");
        if (moved < 0 && errno != EINTR)
            return fail_errno(err, "cannot read");
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

bool file_write_at(int descriptor, const void *data, size_t size, uint64_t offset, error *err) {
    const char *bytes = data;
    for (size_t done = 0; done < size;) {
        ssize_t moved = pwrite(descriptor, bytes + done, size - done, (off_t)(offset + done));
        if (moved < 0 && errno != EINTR)
            return fail_errno(err, "cannot write");
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

static bool read_to_end(FILE *file, size_t limit, arena *memory, span *content, error *err) {
    enum { PIECE_BYTES = 16 << 10 };
    ARRAY(char) bytes = {0};
    bool ok = true;
    while (ok && !feof(file)) {
        ok = array_reserve(&bytes, bytes.count + PIECE_BYTES, err);
        bytes.count += ok ? fread(bytes.items + bytes.count, 1, PIECE_BYTES, file) : 0;
        if (ferror(file))
            ok = fail_errno(err, "cannot read");
        else if (bytes.count > limit)
            ok = fail(err, ERROR_INVALID, "the file is larger than the limit of %zu bytes", limit);
    }
    *content =
        (span){ok ? arena_copy(memory, (span){bytes.items, bytes.count}, err) : NULL, bytes.count};
    free(bytes.items);
    return content->data != NULL;
}

bool file_read_whole(const char *path, size_t limit, arena *memory, span *content, error *err) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail_errno(err, "%s", path);
    bool ok = read_to_end(file, limit, memory, content, err);
    fclose(file);
    return ok || fail_at(err, "%s", path);
}

static bool write_synced(const char *path, span content, error *err) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, privacy_mode(path, 0666));
    if (descriptor < 0)
        return fail_errno(err, "%s", path);
    bool ok = file_write_at(descriptor, content.data, content.size, 0, err) &&
              (fsync(descriptor) == 0 || fail_errno(err, "cannot sync"));
    close(descriptor);
    return ok || fail_at(err, "%s", path);
}

bool file_replace(const char *path, span content, error *err) {
    path_buffer draft;
    if (!path_format(&draft, err, "%s.new", path))
        return false;
    if (!write_synced(draft.text, content, err) ||
        (rename(draft.text, path) != 0 && !fail_errno(err, "%s", path))) {
        unlink(draft.text);
        return false;
    }
    /* The file has changed, so a caller must not be told to go on as if it had not. */
    if (!folder_sync_entry(path, err))
        log_warning("%s may not survive a power loss: %s", path, err->message);
    return true;
}

/* The kernel shares the blocks where the file system can. */
static bool copy_bytes(int from, int to, uint64_t size) {
    for (ssize_t copied; size > 0; size -= (uint64_t)copied) {
        copied = copy_file_range(from, NULL, to, NULL, size, 0);
        if (copied <= 0)
            copied = sendfile(to, from, NULL, size);
        if (copied <= 0)
            return false;
    }
    return fsync(to) == 0;
}

bool file_copy(const char *from, const char *to, error *err) {
    int source;
    uint64_t size;
    if (!file_open(from, &source, &size, err))
        return false;
    int copy = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, privacy_mode(to, 0666));
    bool ok = ((copy >= 0 && copy_bytes(source, copy, size)) || fail_errno(err, "%s", to)) &&
              folder_sync_entry(to, err);
    close(source);
    if (copy >= 0)
        close(copy);
    if (!ok)
        unlink(to);
    return ok;
}

bool folder_create(const char *path, error *err) {
    struct stat facts;
    if (stat(path, &facts) == 0)
        return S_ISDIR(facts.st_mode) || fail(err, ERROR_FAILED, "%s: not a folder", path);
    path_buffer parent;
    if (errno != ENOENT)
        return fail_errno(err, "%s", path);
    if (!path_format(&parent, err, "%s", path) || !folder_create(dirname(parent.text), err))
        return false;
    if (mkdir(path, privacy_mode(path, 0777)) != 0 && errno != EEXIST)
        return fail_errno(err, "cannot create the folder %s", path);
    return folder_sync_entry(path, err);
}

bool folder_sync_entry(const char *path, error *err) {
    path_buffer copy;
    if (!path_format(&copy, err, "%s", path))
        return false;
    const char *folder = dirname(copy.text);
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_errno(err, "%s", folder);
    bool ok = fsync(descriptor) == 0 || fail_errno(err, "cannot sync %s", folder);
    close(descriptor);
    return ok;
}

bool folder_visit(const char *path, folder_visitor *visit, void *context, error *err) {
    DIR *folder = opendir(path);
    if (!folder)
        return fail_errno(err, "%s", path);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            ok = visit(context, entry->d_name, err);
    closedir(folder);
    return ok;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void path_remove(const char *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
