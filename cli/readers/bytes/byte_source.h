/* The bytes of a file, of standard input or of a pipe, decompressed if they are gzip, zlib or zstd.
 * Errors do not name the file; the caller does. */
#pragma once

#include "base/error.h"
#include "base/span.h"

#include <stdint.h>

enum { BYTE_SOURCE_HEAD_SIZE = 16 << 10 };

typedef struct byte_source byte_source;

bool is_standard_input(const char *path);

byte_source *byte_source_open(const char *path, error *err);
void byte_source_close(byte_source *s);

/* The first bytes, for telling the format. They are still to be read. */
span byte_source_head(const byte_source *s);

/* Reads `capacity` bytes, or fewer if the input ends properly before that. */
bool byte_source_read(byte_source *s, char *bytes, size_t capacity, size_t *size, error *err);

/* How many of the file's bytes, as stored, have been used. */
uint64_t byte_source_position(const byte_source *s);

/* For a format that must seek; lends the descriptor. False for a pipe or for compressed bytes. */
bool byte_source_seekable(const byte_source *s, int *descriptor, uint64_t *size);
