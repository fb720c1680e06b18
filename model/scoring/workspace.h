/* What scoring and training share: one thread's stream and buffers, and the way from a batch to its
 * logits. scorer.h and trainer.h are the two faces of it. */
#pragma once

#include "cache/row_cursor.h"
#include "model/features/batch_index.h"
#include "model/network/part.h"
#include "model/scoring/card_keys.h"
#include "model/scoring/sharding.h"
#include "model/store/model.h"

/* What a step uploads with its batch. */
typedef struct {
    const float *example_weights, *constants;
    size_t constant_count;
} step_inputs;

typedef struct {
    model *model;
    bool training, stream_failed;
    precision_kind precision; /* of its scores */
    unsigned threads;
    stream *stream;
    row_cursor *cursor;
    transfer input, output; /* one upload, one download */
    transfer later_part;    /* and one more upload for each further micro-batch */
    device_buffer rows;     /* one for each key */
    sharding shards;        /* has no ranks unless the store has a team */

    /* Of the batch at hand. */
    pass pass;
    batch_index index;
    item_range own_keys; /* those whose rows are here: all, unless ranks share them */
    index_lists by_field;
    mirrored numbers;
    dense_weights *weights; /* pinned until workspace_finish */
    ARRAY(bool) found;      /* by key */
    ARRAY(float) scores;
    mirrored logits;
    /* Training only. */
    card_keys on_card;
    bool card_has_keys; /* of this batch; then `index` has the keys alone */
    ARRAY(row_facts) facts;
    step_inputs given; /* set before a batch is begun */
    mirrored labels, example_weights, constants, not_finite;
    mirrored training_logits; /* where training's forward is not scoring's */
    mirrored judged_logits;   /* the served weights' in training's precision, where that differs */
} workspace;

typedef enum { FOR_SCORING, FOR_REQUESTS, FOR_CHECKS, FOR_TRAINING } workspace_use;

/* Starts from zeros. Free it even if this fails. */
bool workspace_init(workspace *w, model *m, unsigned threads, workspace_use use, error *err);
void workspace_free(workspace *w);

/* Queues the upload of a batch that is not empty and the fetch of its rows, and sets the pass up
 * for the first part. Fills in that part's `keys`. */
bool workspace_begin(workspace *w, batch_part *first, error *err);

/* Waits for the work on the last part, and sets the pass up for another. */
bool workspace_move_on(workspace *w, const batch_part *next, error *err);

/* Queues the forward pass of the part, as scoring runs it, into the batch's `logits`. */
void workspace_score_part(workspace *w, precision_kind precision, mirrored logits);

/* Begins a batch and scores it, in parts if it is very large. */
bool workspace_forward(workspace *w, const batch *b, error *err);

/* Where the rows of `own_keys` begin. A card's have no host side. */
mirrored workspace_own_rows(const workspace *w);

/* How many of `own_keys` have no row. */
uint32_t workspace_new_keys(const workspace *w);

/* Ends every batch that was begun, and takes the result so far: downloads, waits and unpins. A
 * logit that is not finite gives a score of NaN. */
bool workspace_finish(workspace *w, bool ok, error *err);

/* For a batch that goes through graphs instead: the first thing that workspace_begin does, and the
 * last two of workspace_finish. `logits` is NULL after a failure. */
bool workspace_expect(workspace *w, uint32_t examples, error *err);
bool workspace_wait(workspace *w, bool ok, error *err);
void workspace_end(workspace *w, const float *logits);
