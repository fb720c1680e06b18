/* Reads data files, one after the other, as blocks of named columns. Streams: memory does not grow
 * with the files. */
#pragma once

#include "model/features/columns.h"
#include "model/settings.h"

typedef struct reader reader;

/* Borrows the paths and the settings. "-" is standard input. Fails at once if a file cannot be
 * opened. With `labelled`, each file must have the label column, and the weight column if the
 * settings name one; without, both are ignored. */
reader *reader_open(const char *const *paths, size_t count, const model_settings *settings,
                    bool labelled, error *err);
void reader_close(reader *r);

/* Fills `block` with up to `most_rows` rows of one file; with none at the end of the last. It has
 * one column of tokens per feature, in the settings' order and under their names, and is valid
 * until the next call. Errors name the file and the line. */
bool reader_next(reader *r, uint32_t most_rows, columns *block, error *err);

/* The share of the files' bytes read so far, from 0 to 1; NaN if their size is unknown. */
double reader_progress(const reader *r);
