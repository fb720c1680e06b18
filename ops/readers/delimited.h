/* One CSV or TSV file, read as rows of the wanted columns. Errors name the file and the line. */
#pragma once

#include "ops/readers/block_builder.h"
#include "ops/readers/byte_source.h"

typedef struct delimited delimited;

/* Reads as far as the header. Borrows all three. */
delimited *delimited_open(byte_source *bytes, const char *name, const wanted_columns *wanted,
                          error *err);
void delimited_close(delimited *d);

/* Adds up to `most_rows` rows to an empty block; none at the end. Their text is valid until the
 * next call. */
bool delimited_read(delimited *d, uint32_t most_rows, block_builder *block, error *err);
