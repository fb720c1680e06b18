/* A file's first lines, to be split on trial under each separator that it may have. */
#pragma once

#include "cli/readers/formats/data_file.h"

/* What `auto` chooses among. A tie goes to the tab, which cells hardly ever hold. */
enum { USUAL_SEPARATOR_COUNT = 4 };
extern const cell_separator usual_separators[USUAL_SEPARATOR_COUNT];

typedef struct {
    const wanted_columns *wanted; /* NULL when there is no config yet */
    bool is_all;
    cell_separator separators[USUAL_SEPARATOR_COUNT]; /* the stated one, or the usual ones */
    size_t separator_count;
    bool follows_settings; /* data.separator is stated, and no "sep=" line overrules it */
    size_t skipped_lines;  /* a "sep=" line, with the blank ones above it */
    struct {
        span text; /* from the line's start to the end of the preview */
        size_t index;
    } lines[PREVIEW_LINES]; /* those that are not blank */
    size_t line_count;
    text_row row;
    bool failed; /* for want of memory; `err` says so */
    error *err;
} survey;

/* Fails if there is no line. Free `row` after use. */
bool survey_start(survey *s, const data_file *file, const wanted_columns *wanted, error *err);

/* Fills `row`, without the prefix of a header. A line that is malformed under this separator is no
 * evidence for it, and no error yet. */
bool survey_split(survey *s, size_t line, cell_separator separator);

/* The next four need `wanted`. */

/* Whether the separator also stands between the values of a feature. */
bool survey_splits_a_list(const survey *s, cell_separator separator);

/* For a file of one column, which shows none. A comma at least exposes rows that have more. */
cell_separator survey_default_separator(const survey *s);

bool survey_is_label(const survey *s, span cell);

/* Whether `row` looks like data, not like a title. `label_at` is `width` without a label. */
bool survey_is_row(const survey *s, size_t width, size_t label_at);

/* np.savetxt writes "# " before a header. This gives the row's first cell without that prefix,
 * unless a wanted column has the whole name. `wanted` may be NULL, and the row must have a cell. */
span header_first_name(const text_row *row, const wanted_columns *wanted);

/* Takes "# " off a header, which may have no cell. Between spaces, the "#" is a cell of its own. */
void header_drop_prefix(text_row *row, cell_separator separator, const wanted_columns *wanted);

typedef struct {
    cell_separator separator;
    size_t skipped_lines; /* before the header, or before the rows if there is none */
    bool has_header;      /* it may lack columns; locating them says which */
    bool lacks_label;     /* without a header: the rows leave out the label of data.columns */
} layout;

/* Works out from a file's first lines how it is laid out. Errors name the file. */
bool layout_detect(layout *found, const data_file *file, const wanted_columns *wanted, error *err);
