/* Takes from the learner's version what the publisher has to send. It holds the version only within
 * a call, so that no load waits for Redis. */
#pragma once

#include "daemon/fleet/update.h"
#include "daemon/serving/served_model.h"

/* Start from zeros. */
typedef struct {
    version_record version; /* that is being published */
    row_key next_stored;
    bool has_read_stored;
    update_header last; /* of the last update */

    /* What was taken last: a stretch of stored rows, or with `is_update` an update, which also has
     * dense weights and is to be announced. */
    bool is_update;
    span bytes;
    model_update view;
    uint32_t row_floats;

    write_buffer rows;
    arena memory;
    stream *stream;
    float *pinned;
    size_t pinned_floats;
} change_source;

/* Starts over with the version that serves. Gives its number of rows, and its settings as JSON,
 * which the caller frees. */
bool changes_begin(change_source *c, served_model *s, uint64_t *rows, char **settings, error *err);

/* Takes the next stretch of the stored rows, or an update once those are through. An update's bytes
 * are empty if nothing has changed. After a failure, call changes_begin again. ERROR_NOT_FOUND
 * means only that the version was replaced, or that more rows changed than could be noted. */
bool changes_take(change_source *c, served_model *s, error *err);

void changes_free(change_source *c, const backend *device);
