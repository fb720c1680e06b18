/* The way through a network, forward and in training back, of a batch or of one part of it. All
 * pointers are to device memory. Scoring and training run the same forward. */
#pragma once

#include "kernels/buffers.h"
#include "model/network/dense_weights.h"

/* The lists of a gather_sum. */
typedef struct {
    const uint32_t *offsets, *items;
    const float *weights; /* NULL for ones */
} sparse_index;

/* The rows of one domain's tensors. */
typedef struct {
    uint32_t count;
    uint32_t shared_length;    /* of a history that all examples share; else 0 */
    const uint32_t *groups;    /* training: where each group of rows starts, and the end */
    sparse_index by_example;   /* of a history: each example's rows; their keys; their shares */
    const uint32_t *examples;  /* of a history: each row's example */
    const uint32_t *positions; /* of a shared history: each row's place in it */
} row_set;

/* What sets training's forward apart. Scoring sets at most the first three. */
typedef struct {
    bool training;
    bool is_looked_up; /* a card's fused lookup has run */
    precision_kind precision;
    const float *trained; /* the parameters, where they are not those that are served */
    float drop_rate;
    uint64_t drop_seed;
    float *next_values;   /* of the step's new dense weights, for the running statistics */
    float running_memory; /* of the running statistics, in groups */
    uint32_t *not_finite;
} pass_mode;

struct pass {
    const network *network;
    const backend *device;
    stream *stream;
    unsigned threads;

    bool packs_weights; /* to score in another precision than they were packed in */

    /* Of the batch. */
    const dense_weights *weights;
    uint32_t key_count;
    const float *table_rows; /* one for each distinct key */
    size_t table_row_stride;
    float *dense_gradient; /* laid out as the weights are; the first part sets it, the others add */
    float *table_gradient; /* for each key, that of its row's weights; every part adds to it */

    /* Of the part, as are the values of TENSOR_NUMBERS and TENSOR_LOGIT. */
    pass_mode mode;
    uint32_t first_example, group_count;
    row_set sets[MOST_DOMAINS];
    sparse_index by_field; /* for each example and field, its keys */
    /* Where the batch shares its context, the offsets of the row that holds it; else NULL. */
    const uint32_t *shared_offsets;
    /* Training: for each of the network's widths and then for the wide part, and for each key, the
     * gradients of its uses, as floats from the start of `memory`. */
    sparse_index by_key;

    /* Placed by pass_reserve. */
    float *values[MOST_TENSORS], *gradients[MOST_TENSORS];
    float *spare_row; /* room for a row of any tensor */
    float *scratch;   /* room for any one tensor */
    float *packing;   /* training, or `packs_weights`: room to pack any one factor */
    device_buffer memory;

    bool has_logit, has_gradient[MOST_TENSORS];
};

static inline const float *pass_parameters(const pass *p) {
    return p->mode.trained ? p->mode.trained : p->weights->values;
}

/* What the part takes of the device's memory, but for what the weights take. */
size_t pass_bytes(const pass *p, bool training);

/* Makes room for the part's rows, in every precision. */
bool pass_reserve(pass *p, bool training, error *err);

/* These only queue their work. The backward starts from the gradient of TENSOR_LOGIT. */
void pass_forward(pass *p);
void pass_backward(pass *p);
