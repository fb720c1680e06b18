/* The files that DATA operands stand for: a folder for those in it, and a _file_list.txt for those
 * that it names. */
#pragma once

#include "base/arena.h"
#include "base/memory.h"

#include <sys/types.h>

typedef struct {
    const char *path;
    bool may_be_empty; /* Spark writes an empty file for a partition with no rows */
    dev_t device;
    ino_t inode;
} listed_file;

typedef struct {
    ARRAY(listed_file) files;
    double bytes; /* NaN if one of the files is a pipe */
    arena memory;
} file_set;

/* Borrows the operands. Fails if a file cannot be read. Free the set even then. */
bool file_set_gather(file_set *set, const char *const *operands, size_t count, error *err);
void file_set_free(file_set *set);

/* The path in `a` of a file that `b` has too, under any name; or NULL. */
const char *file_set_find_shared(const file_set *a, const file_set *b);
