/* An update as it travels: a header, the rows' keys, their weights, and the dense weights. */
#pragma once

#include "cache/write_buffer.h"
#include "model/store/mirror.h"

typedef struct {
    uint64_t checksum; /* XXH3-64 of all that follows it */
    uint64_t step, rows;
    uint64_t changed_at; /* its first change, in milliseconds since 1970; 0 if it has none */
    uint32_t changed, removed, row_floats, dense_floats;
} update_header;

/* Packs an update of `rows`. The caller has filled in the header's counts of floats. Returns the
 * room for the dense weights, at the end of `bytes`. The view borrows from the arena. */
float *update_begin(update_header header, const write_buffer *rows, arena *memory, span *bytes,
                    model_update *view, error *err);

/* Writes the checksum. Call it once the dense weights are in place. */
void update_seal(span bytes);

/* Checks that an update is whole, finite, and made for this model. The view borrows from the bytes,
 * which must be aligned as malloc's are. */
bool update_read(span bytes, const model *m, model_update *view, uint64_t *changed_at, error *err);
