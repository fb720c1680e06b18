/* What scoring and training share: one thread's stream and buffers, and the way from a batch to its
 * logits. scorer.h and trainer.h are the two faces of it. */
#pragma once

#include "cache/row_cursor.h"
#include "model/features/batch_index.h"
#include "model/model.h"
#include "model/network/pass.h"

typedef struct {
    model *model;
    bool training, stream_failed;
    stream *stream;
    row_cursor *cursor;
    transfer input, output;   /* one upload, one download */
    device_buffer row_memory; /* scoring: the rows, which need not come back */

    /* Of the batch at hand. */
    pass pass;
    batch_index index;
    index_lists by_field, by_key;
    dense_weights *weights; /* pinned until workspace_finish */
    ARRAY(bool) found;      /* by key */
    ARRAY(float) scores;
    mirrored logits;
    /* Training only. */
    ARRAY(row_facts) facts;
    mirrored labels, example_weights, rows, not_finite;
} workspace;

/* Starts from zeros. Free it even if this fails. */
bool workspace_init(workspace *w, model *m, unsigned threads, bool training, error *err);
void workspace_free(workspace *w);

/* Queues the upload and the forward pass of a batch that is not empty. */
bool workspace_forward(workspace *w, const batch *b, error *err);

/* Follows every workspace_forward, and takes its result: downloads, waits and unpins. A logit that
 * is not finite gives a score of NaN. */
bool workspace_finish(workspace *w, bool ok, error *err);
