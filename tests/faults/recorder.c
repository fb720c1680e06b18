#include "tests/faults/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int record = -1;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

/* The system is called directly, since the C library's calls lead back here. */
static int open_unrecorded(const char *path, int flags) {
    int file = (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC);
    if (file < 0)
        abort();
    return file;
}

__attribute__((constructor)) static void open_record(void) {
    const char *path = getenv("SABOTEUR_RECORD");
    if (path)
        record = open_unrecorded(path, O_WRONLY | O_APPEND);
}

static full_path link_of(int descriptor) {
    full_path link = {"/proc/self/cwd"};
    if (descriptor != AT_FDCWD)
        snprintf(link.text, sizeof link.text, "/proc/self/fd/%d", descriptor);
    return link;
}

full_path path_from(int descriptor, const char *name) {
    full_path path = {""};
    ssize_t size =
        name[0] == '/' ? 0 : readlink(link_of(descriptor).text, path.text, sizeof path.text - 1);
    if (size >= 0 && name[0])
        snprintf(path.text + size, sizeof path.text - (size_t)size, "%s%s", size ? "/" : "", name);
    return path;
}

void recorder_enter(void) {
    if (record >= 0)
        pthread_mutex_lock(&turn);
}

void recorder_leave(void) {
    int code = errno;
    if (record >= 0)
        pthread_mutex_unlock(&turn);
    errno = code;
}

static void append(const void *data, size_t size) {
    if (write(record, data, size) != (ssize_t)size)
        abort();
}

/* An entry is four words, a path, and `size` bytes of data that the caller appends. */
static void begin_entry(file_event event, full_path path, off_t offset, size_t size) {
    uint64_t words[] = {event, (uint64_t)offset, strlen(path.text), size};
    append(words, sizeof words);
    append(path.text, strlen(path.text));
}

long record_name(long result, file_event event, int folder, const char *name) {
    if (record >= 0 && result >= 0)
        begin_entry(event, path_from(folder, name), 0, 0);
    return result;
}

long record_names(long result, file_event event, full_path from, full_path to) {
    if (record >= 0 && result >= 0) {
        begin_entry(event, from, 0, strlen(to.text));
        append(to.text, strlen(to.text));
    }
    return result;
}

long record_size(long result, int file, off_t size) {
    if (record >= 0 && result >= 0)
        begin_entry(RESIZED, path_from(file, ""), size, 0);
    return result;
}

long record_write(long written, int file, off_t offset) {
    struct stat facts;
    if (record < 0 || written <= 0 || fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode))
        return written;
    offset = offset >= 0 ? offset : lseek(file, 0, SEEK_CUR) - written;
    begin_entry(fcntl(file, F_GETFL) & O_DSYNC ? WRITTEN_THROUGH : WRITTEN, path_from(file, ""),
                offset, (size_t)written);
    static char piece[1 << 16];
    int reading = open_unrecorded(link_of(file).text, O_RDONLY);
    for (ssize_t done = 0, size; done < written; done += size) {
        size_t left = (size_t)(written - done);
        size = pread(reading, piece, left < sizeof piece ? left : sizeof piece, offset + done);
        if (size <= 0)
            abort();
        append(piece, (size_t)size);
    }
    close(reading);
    return written;
}
