/* The digest: a hash of all weights, their optimizer's state and the step. It is a sum of one hash
 * per part, so the order in which parts are stored or added makes no difference. */
#pragma once

#include "base/hash.h"
#include "base/span.h"
#include "model/store/stored_model.h"

typedef hash128 digest;

typedef struct {
    char text[33];
} digest_text;

digest digest_begin(uint64_t step);

/* A part may be the sum of several, begun from zeros. */
void digest_add(digest *d, hash128 part);
void digest_add_tensor(digest *d, const dense_tensor *t, const float *values);

/* `table` is the hash_bytes of the table's name. `values` are those of the row in its file. */
void digest_add_row(digest *d, uint64_t table, uint64_t id, const float *values, size_t count);

digest_text digest_format(digest d);
