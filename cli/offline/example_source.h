/* Data files as encoded batches, with a progress line on a terminal. */
#pragma once

#include "cli/offline/block_pool.h"
#include "cli/offline/sampling.h"
#include "cli/readers/reader.h"
#include "model/features/encoder.h"
#include "model/store/progress.h"

typedef struct {
    const char *const *paths;
    size_t count;
    bool skip_bad_rows;
    bool is_only_scored;
    const char *group; /* a column, feature or not, whose ids come beside the examples; or NULL */
    const team *ranks; /* that read the files together; or NULL */
    bool keeps_order;  /* the examples come in the order of the files, even with ranks */
    file_sampling sampling;
    uint64_t learned_until; /* an export with examples from before this time is refused; or 0 */
    journal_position learned_place; /* as is one with examples from before this place */
} path_list;

typedef struct {
    path_list data;
    const model_settings *settings;
    reader *reader;
    encoder *encoder;
    batch examples;
    group_list groups;      /* with data.group: one id for each of `examples` */
    columns block;          /* the last one read, as text */
    uint64_t examples_read; /* so far, without bad rows */
    uint64_t bad_rows;
    uint64_t until; /* the latest end of an export among this rank's examples; or 0 */
    block_pool pool;
    bool quiet; /* set after opening: bad rows are not logged, as when data is read again */

    const char *activity; /* NULL to show no progress */
    double started, shown;
} example_source;

/* Borrows the paths, the settings and `activity`. Close the source even if this fails. */
bool source_open(example_source *s, path_list data, const model_settings *settings, bool labelled,
                 const char *activity, error *err);
void source_close(example_source *s);

/* Reads up to `most` examples of one file into `block`, and encodes them into `examples`; none at
 * the end. Any bad rows that the call skips come before them. With ranks it is collective, and
 * `block` holds only this rank's part of `examples`. */
bool source_next_block(example_source *s, uint32_t most, error *err);
