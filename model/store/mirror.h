/* Keeps a replica's model in step with one that is trained elsewhere. It stands where a trainer
 * would: scorers go on beside it. */
#pragma once

#include "model/store/model.h"

typedef struct mirror mirror;

/* What has changed in a model, without optimizer state. */
typedef struct {
    uint64_t step, rows;
    const row_key *keys; /* distinct: first those of the changed rows, then those that have gone */
    uint32_t changed, removed;
    const float *row_weights;
    const float *dense; /* the weights, and then the statistics */
} model_update;

static inline size_t served_dense_floats(const network *n) {
    return n->weight_count + n->statistic_floats;
}

/* The model must have a remote tier. */
mirror *mirror_create(model *served, error *err);
void mirror_destroy(mirror *m);

/* From one thread. Rows go in a stretch at a time, so that no request waits long, and the dense
 * weights with the last. The next commit stores `number`. After a failure, apply it again. */
bool mirror_apply(mirror *m, const model_update *update, uint64_t number, error *err);

/* The number of the last update, which may have come from the store; 0 for none. */
uint64_t mirror_update_number(mirror *m);

/* For any thread. True once the live buffer is full: commit, and apply nothing before that has
 * begun. */
bool mirror_needs_commit(mirror *m);

/* For any thread, one at a time. Does nothing if the store is up to date. */
bool mirror_commit(mirror *m, error *err);
