/* One CSV or TSV file, read as rows of the wanted columns. Errors name the file and the line. */
#pragma once

#include "cli/readers/cells/block_builder.h"
#include "cli/readers/formats/data_file.h"

typedef struct delimited delimited;

/* Reads as far as the header. Borrows the file and `wanted`. */
delimited *delimited_open(const data_file *file, const wanted_columns *wanted, error *err);
void delimited_close(delimited *d);

/* Adds the next row to the block. Its text is valid until a call finds the block empty. */
row_outcome delimited_read(delimited *d, block_builder *block, error *err);
