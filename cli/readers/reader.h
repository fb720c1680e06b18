/* Reads data files, one after the other, as blocks of named columns. Memory does not grow with the
 * files. A "row" here is what a file holds before it is an example. One thread uses a reader. */
#pragma once

#include "base/team.h"
#include "model/features/columns.h"
#include "model/settings/settings.h"

typedef struct reader reader;

typedef struct {
    /* If true, each file must have the label column, and the weight column if the settings name
     * one. If false, both are ignored. */
    bool labelled;
    const char *group;     /* one more column that each file must have; or NULL */
    bool expects_bad_rows; /* the rows above a bad one are handed out before its error */
    /* These ranks open their readers together, and take turns at the files unless
     * `leader_reads_all`. May be NULL. */
    const team *ranks;
    bool leader_reads_all;
} reader_options;

/* Borrows all its arguments. A path is "-" for standard input, a file, a folder or a list of files.
 * Fails at once if a file cannot be opened. */
reader *reader_open(const char *const *paths, size_t count, const model_settings *settings,
                    reader_options options, error *err);
void reader_close(reader *r);

/* Fills `block` with up to `most_rows` rows of one file; with none at the end of the last. It has
 * one column of tokens per feature, in the settings' order and under their names, and is valid
 * until the next call. Errors name the file and the line, or in a binary file the row. With
 * data.count, labelled rows come as the examples that they stand for, mixed. */
bool reader_next(reader *r, uint32_t most_rows, columns *block, error *err);

/* Collective, once all ranks have ended: the checks that are of all files together. */
bool reader_end_together(reader *r, error *err);

/* Whether reader_next has just failed on one bad row. With `expects_bad_rows`, it can go on. */
bool reader_refused_a_row(const reader *r);

/* The latest block's values of the group column, one a row. */
const column *reader_groups(const reader *r);

/* Makes reader_next hand out the latest block's rows again. */
void reader_unread(reader *r);

/* The share of the files' bytes read so far, from 0 to 1; NaN if their size is unknown. */
double reader_progress(const reader *r);

/* Whether any of the files is not a regular one, so that a read may wait for ever. */
bool reader_has_pipes(const reader *r);
