/* Data files as encoded batches, with a progress line on a terminal. */
#pragma once

#include "model/features/encoder.h"
#include "ops/readers/reader.h"

typedef struct {
    const char *const *paths;
    size_t count;
} path_list;

typedef struct {
    reader *reader;
    encoder *encoder;
    batch examples;
    columns block; /* the last one read, as text */
    uint64_t rows; /* read so far */

    const char *activity; /* NULL to show no progress */
    double started, shown;
} example_source;

/* Borrows everything. Close the source even if this fails. */
bool source_open(example_source *s, path_list data, const model_settings *settings, bool labelled,
                 const char *activity, error *err);
void source_close(example_source *s);

/* Fills `examples` with up to `most` rows of one file, the rows of `block`; with none at the end.
 */
bool source_next_block(example_source *s, uint32_t most, error *err);

/* Fills `examples` with exactly `size` rows, across files, unless they end first. */
bool source_next_batch(example_source *s, uint32_t size, error *err);
