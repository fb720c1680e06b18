/* Linked into a copy of the program, this makes one chosen call fail, or dies at it. The orders are
 * in a file that tests/e2e/support/saboteur.py maps too, so they can change while a daemon runs.
 *
 * The linker sends our own allocations here. The calls on files replace the C library's, so that
 * LMDB's come here as well. */
#undef _FILE_OFFSET_BITS /* NOLINT(*-reserved-*) */
#undef _FORTIFY_SOURCE   /* NOLINT(*-reserved-*) */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    bool is_file = descriptor > STDERR_FILENO && orders && orders->countdown > 0 &&
                   readlink(link, path, sizeof path - 1) > 0 && path[0] == '/';
    return is_file ? deed_for(call, path) : NOTHING;
}

static long afterwards(deed d, long result) {
    if (d == DIE_AFTER)
        raise(SIGKILL);
    return result;
}

#define SABOTAGE(chosen, ...)                                                                      \
    deed d = chosen;                                                                               \
    return d == FAIL ? -1 : afterwards(d, syscall(__VA_ARGS__))

/* The C library and the linker choose these names and types. NOLINTBEGIN */
EXPORTED ssize_t pwrite(int file, const void *data, size_t size, off_t offset) {
    SABOTAGE(deed_for_file(WRITE, file), SYS_pwrite64, file, data, size, offset);
}

EXPORTED ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset) {
    return pwrite(file, data, size, offset);
}

EXPORTED ssize_t writev(int file, const struct iovec *parts, int count) {
    SABOTAGE(deed_for_file(WRITE, file), SYS_writev, file, parts, count);
}

EXPORTED int fsync(int file) {
    SABOTAGE(deed_for_file(SYNC, file), SYS_fsync, file);
}

EXPORTED int fdatasync(int file) {
    SABOTAGE(deed_for_file(SYNC, file), SYS_fdatasync, file);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
    SABOTAGE(deed_for(RENAME, from), SYS_renameat2, from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to) {
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int unlinkat(int folder, const char *name, int flags) {
    SABOTAGE(deed_for(REMOVE, name), SYS_unlinkat, folder, name, flags);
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
