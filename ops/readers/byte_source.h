/* The bytes of a file or of standard input, inflated if they are gzip. Errors do not name the file;
 * the caller does. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct byte_source byte_source;

bool is_standard_input(const char *path);

byte_source *byte_source_open(const char *path, error *err);
void byte_source_close(byte_source *s);

/* Reads `capacity` bytes, or fewer if the input ends properly before that. */
bool byte_source_read(byte_source *s, char *bytes, size_t capacity, size_t *size, error *err);

/* How many of the file's bytes, as stored, have been used. */
uint64_t byte_source_position(const byte_source *s);
