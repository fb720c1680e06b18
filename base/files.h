/* Files and folders. Calls that take a path name it in their errors; the others leave that to the
 * caller. */
#pragma once

#include "base/arena.h"

#include <limits.h>
#include <stdint.h>

typedef struct {
    char text[PATH_MAX];
} path_buffer;

bool path_format(path_buffer *path, error *err, const char *format, ...) PRINTF_LIKE(3);

/* Without trailing slashes, and from the root, so that another process reads it the same way. */
bool path_absolute(path_buffer *absolute, const char *path, error *err);

bool path_exists(const char *path);

/* The folder for scratch data: $TMPDIR, or else /var/tmp, which unlike /tmp is rarely in RAM. */
const char *path_for_scratch(void);

/* Opens a regular file for reading. */
bool file_open(const char *path, int *descriptor, uint64_t *size, error *err);

bool file_read_at(int descriptor, void *data, size_t size, uint64_t offset, error *err);
bool file_write_at(int descriptor, const void *data, size_t size, uint64_t offset, error *err);

/* Reads a file or pipe of at most `limit` bytes into the arena. */
bool file_read_whole(const char *path, size_t limit, arena *memory, span *content, error *err);

/* After a crash the file holds its old content or the new; after a failure, the old. */
bool file_replace(const char *path, span content, error *err);

/* Makes a new file, durably. A failure leaves none. */
bool file_copy(const char *from, const char *to, error *err);

/* Creates the folder, and those above it that are missing. */
bool folder_create(const char *path, error *err);

/* Makes durable the creation or renaming of `path` in the folder that holds it. */
bool folder_sync_entry(const char *path, error *err);

/* Calls `visit` with each name in the folder until it returns false. */
typedef bool folder_visitor(void *context, const char *name, error *err);
bool folder_visit(const char *path, folder_visitor *visit, void *context, error *err);

/* Removes what it can of a file or a folder's tree. Follows no links. */
void path_remove(const char *path);
