/* Brings a feature's column into the one form that the encoder reads: each id a value of its own,
 * with its weight beside it. That splits lists that came as text, and joins a column of weights. */
#pragma once

#include "base/arena.h"
#include "base/memory.h"
#include "model/features/columns.h"
#include "model/settings/features.h"

/* What a rewritten column borrows. All zeros is an empty one. */
typedef struct {
    column view;
    ARRAY(token) values; /* or as many of a smaller kind */
    ARRAY(uint32_t) lengths;
    ARRAY(float) id_weights;
    arena text;
} list_column;

typedef struct {
    const feature_settings *feature;
    const column *ids, *weights; /* of checked shapes; `weights` may be NULL */
    bool splits_ids;
    uint32_t examples;
} list_input;

/* False if the encoder can read the column of ids as it is. */
bool list_column_is_needed(const list_input *in);

/* Fills `out->view`. After a failure, `*example` is the one at fault. */
bool list_column_build(list_column *out, const list_input *in, uint32_t *example, error *err);

void list_column_free(list_column *c);
