/* A Python process that runs parquet_to_text.py on one file, and the pieces that it sends. Debian
 * has no Parquet library, and pyarrow is the one that most people who have Parquet files also have.
 * Errors do not name the file. */
#pragma once

#include "base/arena.h"
#include "cli/readers/cells/wanted.h"

#include <stdio.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    FILE *output;
} pyarrow_child;

/* `wanted` may be NULL, for all columns. Stop the child even if this fails. */
bool pyarrow_start(pyarrow_child *child, int file, const wanted_columns *wanted, error *err);
void pyarrow_stop(pyarrow_child *child);

/* The next piece, in the arena: aligned for any type, and followed by a NUL. */
bool pyarrow_read_piece(pyarrow_child *child, arena *memory, span *piece, error *err);

/* Reads a piece whose first byte is its kind. A piece that tells of a failure becomes an error. */
bool pyarrow_read_message(pyarrow_child *child, arena *memory, span *message, error *err);
