/* One open file, and the format that its content shows. Errors name the file. */
#pragma once

#include "cli/readers/cells/named_row.h"
#include "cli/readers/cells/wanted.h"
#include "cli/readers/text/splitter.h"

enum { PREVIEW_LINES = 64 };

typedef enum {
    ROW_READ,
    ROW_NONE,   /* the file has ended */
    ROW_BAD,    /* the error is of this row alone, and the next can be read */
    ROW_FAILED, /* nothing more can be read */
} row_outcome;

/* The outcome of a row that failed: invalid data spoils only that row. */
static inline row_outcome row_outcome_of(const error *err) {
    return err->kind == ERROR_INVALID ? ROW_BAD : ROW_FAILED;
}

typedef struct data_file data_file;

/* A format whose rows are named cells. To add one, list it in formats.c. */
typedef struct {
    const char *name;
    bool has_every_column; /* it has no way to name a column that is always missing */
    bool (*recognises)(span start);
    /* `wanted` may be NULL, for all columns. If not, the rows may leave out the others. */
    void *(*open)(data_file *file, const wanted_columns *wanted, error *err);
    /* Fills an empty row, which is valid until the next call. It sets the row's place, and leaves
     * that out of the error of a ROW_BAD. */
    row_outcome (*next)(void *state, named_row *row, error *err);
    void (*close)(void *state);
} row_format;

struct data_file {
    const char *name;
    const data_settings *settings;
    byte_source *bytes;
    const row_format *format; /* NULL for CSV and TSV */
    uint64_t jumped_to;       /* the position, in a format that does not read through `bytes` */

    /* Only for text. The preview is valid until a line is read. */
    text_source *text;
    splitter *lines;
    span preview;
    bool preview_is_all;
};

/* "standard input" for "-". */
const char *name_of_path(const char *path);

/* Borrows the path and the settings, of which `encoding`, `separator` and `decimal` must be set.
 * Close the file even if this fails. */
bool data_file_open(data_file *f, const char *path, const data_settings *settings, error *err);
void data_file_close(data_file *f);

/* Whether the file holds nothing but white space. */
bool data_file_is_blank(const data_file *f);

/* How many of the file's bytes, as stored, have been used. */
uint64_t data_file_position(const data_file *f);

/* For a format of one row a line: the next line that is not blank. Sets the row's place. */
row_outcome data_file_next_line(data_file *f, named_row *row, span *line, error *err);
