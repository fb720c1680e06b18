/* A sample of some files, column by column. In this folder, a "row" is a data row of a file. */
#pragma once

#include "cli/init/sample_column.h"
#include "cli/readers/csv/decimal_mark.h"
#include "cli/readers/formats/data_file.h"

/* A key of `data` that says how the files are written. */
typedef struct {
    const char *value; /* NULL where the default will do */
    const char *note;  /* what it was guessed from; may be NULL */
} dialect_key;

typedef struct {
    const row_format *format; /* of the first file, as are the next four */
    bool is_text;
    bool is_sparse;               /* libffm, libsvm or Vowpal Wabbit */
    bool lacks_header;            /* then the columns are c1, c2 and so on */
    cell_separator csv_separator; /* empty in other formats */
    dialect_key encoding, separator, decimal;
    decimal_marks marks;
    size_t rows;
    ARRAY(sample_column) columns;
    arena memory;
} sample;

/* Follows the `encoding`, `separator` and `decimal` of `given`, and guesses those that are NULL.
 * Fails if there is no row. Free the sample even then. */
bool sample_read(sample *s, const char *const *paths, size_t count, const data_settings *given,
                 error *err);
void sample_free(sample *s);

/* As training would read it: NaN for a missing value, and false for what is no number. */
bool sample_number(const sample *s, span text, float *number);

/* NaN for a cell that is not one number. */
float cell_number(const sample *s, const sample_cell *cell);

extern const row_format csv_rows_format;

/* Gives the sample the header and the separator that the format's `open` found. */
bool csv_rows_describe(const void *state, sample *s, error *err);

/* Unless the sample's text is UTF-8, sets its `encoding` and decodes its names and values. */
bool encoding_guess(sample *s, error *err);

/* Sets the sample's `marks`, and its `decimal` where `auto` would refuse some of its numbers. */
void decimal_guess(sample *s);
