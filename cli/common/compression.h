/* Writing a stream as gzip or zstd. Wraps zlib and libzstd. */
#pragma once

#include "base/error.h"

#include <stdio.h>

typedef enum { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD } compression;

/* A stream that compresses into `file`, which it borrows. Closing it ends the compressed data. Its
 * failures are those of any stream, with errno set. `kind` is not COMPRESSION_NONE. */
FILE *compression_open(FILE *file, compression kind, error *err);
