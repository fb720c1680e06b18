/* A file that is written as a stream, and takes its name only once it is whole. */
#pragma once

#include "base/files.h"
#include "cli/common/compression.h"

#include <sys/stat.h>

typedef struct {
    FILE *stream;              /* what to write to */
    FILE *file;                /* `stream`, or the file under it if it compresses */
    const char *name;          /* for messages */
    path_buffer draft, target; /* empty for what cannot be replaced, such as a pipe */
} output_file;

/* A NULL path is standard output. A new file gets `mode`, less the umask. From here on, a stop
 * signal waits for output_file_check. Finish the file even if this fails. */
bool output_file_open(output_file *f, const char *path, mode_t mode, compression kind, error *err);

/* Fails once a write has failed, or a stop signal has come. */
bool output_file_check(const output_file *f, error *err);

/* Keeps the file if `ok`, and says whether it did. Otherwise the path holds what it held. */
bool output_file_finish(output_file *f, bool ok, error *err);
