/* A file's first lines, to be split on trial under each separator that it may have. */
#pragma once

#include "ops/readers/data_file.h"

typedef struct {
    const wanted_columns *wanted; /* NULL when there is no config yet */
    bool is_all;
    cell_separator separators[4]; /* the one that is stated, or else the usual ones */
    size_t separator_count;
    size_t skipped_lines; /* a "sep=" line, with the blank ones above it */
    struct {
        span text; /* from the line's start to the end of the preview */
        size_t index;
    } lines[PREVIEW_LINES]; /* those that are not blank */
    size_t line_count;
    record row;
    bool failed; /* for want of memory; `err` says so */
    error *err;
} survey;

/* Fails if there is no line. Free `row` after use. */
bool survey_start(survey *s, const data_file *file, const wanted_columns *wanted, error *err);

/* Fills `row`. A line that is malformed under this separator is no evidence for it, and no error
 * yet. */
bool survey_split(survey *s, size_t line, cell_separator separator);
