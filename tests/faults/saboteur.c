/* Linked into a copy of the program, this makes one chosen call fail, or dies at it. The orders are
 * in a file that tests/e2e/support/saboteur.py maps too, so they can change while a daemon runs.
 *
 * The linker sends our own allocations here. The calls on files replace the C library's, so that
 * LMDB's come here as well, and recorder.h hears of each. */
#undef _FILE_OFFSET_BITS /* NOLINT(*-reserved-*) */
#undef _FORTIFY_SOURCE   /* NOLINT(*-reserved-*) */

#include "tests/faults/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

typedef enum { ALLOCATE, WRITE, SYNC, RENAME, REMOVE } call_kind;
typedef enum { NOTHING, FAIL, DIE_BEFORE, DIE_AFTER } deed;

static struct {
    atomic_int countdown; /* of the calls that match; it strikes at the one that takes this to 0 */
    int call, deed;
    char pattern[64]; /* a part of the file's path */
} * orders;

static deed deed_for(call_kind call, const char *path) {
    if (!orders || orders->countdown <= 0 || orders->call != (int)call ||
        !strstr(path, orders->pattern) || atomic_fetch_sub(&orders->countdown, 1) != 1)
        return NOTHING;
    if (orders->deed == DIE_BEFORE)
        raise(SIGKILL);
    errno = call == ALLOCATE ? ENOMEM : EIO;
    return (deed)orders->deed;
}

/* Sockets, pipes and logs are left alone. */
static deed deed_for_file(call_kind call, int descriptor) {
    if (descriptor <= STDERR_FILENO || !orders || orders->countdown <= 0)
        return NOTHING;
    full_path path = path_from(descriptor, "");
    return path.text[0] == '/' ? deed_for(call, path.text) : NOTHING;
}

static long afterwards(deed d, long result) {
    if (d == DIE_AFTER)
        raise(SIGKILL);
    return result;
}

/* The body of a call: `recorded` makes it and records it, unless the deed is to fail. */
#define SABOTAGE(chosen, recorded)                                                                 \
    recorder_enter();                                                                              \
    deed d = chosen;                                                                               \
    long result = d == FAIL ? -1 : afterwards(d, recorded);                                        \
    recorder_leave();                                                                              \
    return result

static long open_recorded(const char *path, int flags, mode_t mode) {
    long file = syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    if (flags & O_CREAT)
        record_name(file, FILE_OPENED, (int)file, "");
    return flags & O_TRUNC ? record_size(file, (int)file, 0) : file;
}

/* The C library and the linker choose these names and types. NOLINTBEGIN */
EXPORTED ssize_t pwrite(int file, const void *data, size_t size, off_t offset) {
    SABOTAGE(deed_for_file(WRITE, file),
             record_write(syscall(SYS_pwrite64, file, data, size, offset), file, offset));
}

EXPORTED ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset) {
    return pwrite(file, data, size, offset);
}

EXPORTED ssize_t writev(int file, const struct iovec *parts, int count) {
    SABOTAGE(deed_for_file(WRITE, file),
             record_write(syscall(SYS_writev, file, parts, count), file, -1));
}

ssize_t copy_file_range(int from, off64_t *at, int to, off64_t *to_at, size_t size,
                        unsigned flags) {
    off_t offset = to_at ? *to_at : -1;
    SABOTAGE(NOTHING, record_write(syscall(SYS_copy_file_range, from, at, to, to_at, size, flags),
                                   to, offset));
}

ssize_t sendfile64(int to, int from, off64_t *at, size_t size) {
    SABOTAGE(NOTHING, record_write(syscall(SYS_sendfile, to, from, at, size), to, -1));
}

EXPORTED int fsync(int file) {
    SABOTAGE(deed_for_file(SYNC, file), record_name(syscall(SYS_fsync, file), SYNCED, file, ""));
}

EXPORTED int fdatasync(int file) {
    SABOTAGE(deed_for_file(SYNC, file),
             record_name(syscall(SYS_fdatasync, file), SYNCED, file, ""));
}

EXPORTED int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    SABOTAGE(NOTHING, open_recorded(path, flags, mode));
}

EXPORTED int open64(const char *path, int flags, ...) __attribute__((alias("open")));

int mkdir(const char *path, mode_t mode) {
    SABOTAGE(NOTHING,
             record_name(syscall(SYS_mkdirat, AT_FDCWD, path, mode), FOLDER_MADE, AT_FDCWD, path));
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
    SABOTAGE(deed_for(RENAME, from),
             record_names(syscall(SYS_renameat2, from_folder, from, to_folder, to, flags),
                          flags & RENAME_EXCHANGE ? EXCHANGED : RENAMED,
                          path_from(from_folder, from), path_from(to_folder, to)));
}

int rename(const char *from, const char *to) {
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int link(const char *from, const char *to) {
    SABOTAGE(NOTHING, record_names(syscall(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0), LINKED,
                                   path_from(AT_FDCWD, from), path_from(AT_FDCWD, to)));
}

int unlinkat(int folder, const char *name, int flags) {
    SABOTAGE(deed_for(REMOVE, name),
             record_name(syscall(SYS_unlinkat, folder, name, flags), REMOVED, folder, name));
}

int unlink(const char *path) {
    return unlinkat(AT_FDCWD, path, 0);
}

int remove(const char *path) {
    return unlink(path) == 0 ? 0 : unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

#define WRAP(type, name, parameters, ...)                                                          \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return deed_for(ALLOCATE, "") == FAIL ? NULL : __real_##name(__VA_ARGS__);                 \
    }

WRAP(void *, malloc, (size_t size), size)
WRAP(void *, calloc, (size_t count, size_t size), count, size)
WRAP(void *, reallocarray, (void *old, size_t count, size_t size), old, count, size)
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), alignment, size)
WRAP(char *, strdup, (const char *text), text)

/* What runs after main, such as the writing of a coverage count, is not ours. */
static void stand_down(void) {
    orders = NULL;
}

__attribute__((constructor)) static void read_orders(void) {
    const char *path = getenv("SABOTEUR_ORDERS");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        abort();
    orders = mmap(NULL, sizeof *orders, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    atexit(stand_down);
}
/* NOLINTEND */
