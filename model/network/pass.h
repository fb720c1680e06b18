/* One batch's way through a network: forward and, in training, back. All pointers are to device
 * memory. Scoring and training run the same forward. */
#pragma once

#include "kernels/buffers.h"
#include "model/network/dense_weights.h"

/* The lists of a gather_sum. */
typedef struct {
    const uint32_t *offsets, *items;
    const float *weights;
} sparse_index;

struct pass {
    const network *network;
    const backend *device;
    stream *stream;

    /* Set by the caller for each batch, as are the values of TENSOR_NUMBERS and TENSOR_LOGIT. */
    const dense_weights *weights;
    uint32_t rows, key_count;
    const float *table_rows; /* one for each distinct key */
    size_t table_row_stride;
    sparse_index by_field;           /* for each example and field, its keys */
    sparse_index by_key;             /* training: for each key, its examples and fields */
    const uint32_t *examples_by_key; /* training: the items of `by_key`, as examples */

    /* Placed by pass_reserve. */
    float *values[MOST_TENSORS], *gradients[MOST_TENSORS];
    float *dense_gradient; /* laid out as the weights are */
    float *table_gradient; /* for each key, the gradient of its row's weights */
    float *scratch;        /* room to pack any one matrix of the backward */

    bool has_value[MOST_TENSORS], has_gradient[MOST_TENSORS];
    device_buffer memory;
};

/* Makes room for `rows` and `key_count`. */
bool pass_reserve(pass *p, bool training, error *err);

/* Both only queue their work. The backward starts from the gradient of TENSOR_LOGIT. */
void pass_forward(pass *p);
void pass_backward(pass *p);

/* For the layers: where to write, and whether an earlier layer's share is there to add to. */
typedef struct {
    float *data;
    uint32_t width;
    bool accumulate;
} written_tensor;

written_tensor pass_output(pass *p, tensor_id id);
written_tensor pass_input_gradient(pass *p, tensor_id id);
