/* A file of serialised requests. Each follows its size, which takes 4 bytes, the lowest first. */
#pragma once

#include "base/arena.h"
#include "base/memory.h"

typedef struct {
    ARRAY(span) list;
    arena memory;
} request_file;

/* Reads all of it into memory. A file without a request is an error. Free it even if this fails. */
bool request_file_read(request_file *file, const char *path, error *err);
void request_file_free(request_file *file);
