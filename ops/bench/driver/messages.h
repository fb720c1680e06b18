/* A file of messages, each after its size as 4 bytes, little-endian. All zeros is a closed one. */
#pragma once

#include "base/files.h"
#include "base/memory.h"

typedef struct {
    path_buffer path;
    int descriptor;
    ARRAY(uint64_t) starts; /* of each message's size, and then the file's end */
} message_file;

/* Closes the file that was open, unless it is this one. */
bool message_file_open(message_file *f, const char *path, error *err);
void message_file_close(message_file *f);

static inline size_t message_file_count(const message_file *f) {
    return f->starts.count - 1;
}

bool message_file_read(const message_file *f, size_t number, arena *memory, span *bytes,
                       error *err);
