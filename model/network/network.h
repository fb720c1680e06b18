/* A network's plan: its tensors, its parameters, and the layers between them, in order. It holds
 * no values, and knows no back end. */
#pragma once

#include "model/settings.h"

enum { MOST_LAYERS = 48, MOST_TENSORS = MOST_LAYERS, MOST_PARAMETERS = 2 * MOST_LAYERS };

/* A matrix with one row per example. Several layers may add into the same one. */
typedef struct {
    uint32_t width;
    uint32_t gradient_width; /* the leading columns that need a gradient */
} tensor;

typedef uint32_t tensor_id;
enum { TENSOR_NUMBERS, TENSOR_LOGIT };

/* Dense weights, shaped as PyTorch shapes them. All parameters lie end to end in one array. */
typedef struct {
    char name[32];
    uint32_t rows, columns; /* a bias has 0 rows */
    size_t offset;
    float initial_range; /* values start uniform within this of 0 */
} parameter;

static inline size_t parameter_size(const parameter *p) {
    return (size_t)(p->rows ? p->rows : 1) * p->columns;
}

typedef struct layer layer;
typedef struct pass pass;

typedef struct {
    void (*forward)(const layer *self, pass *p);
    void (*backward)(const layer *self, pass *p);
} layer_kind;

struct layer {
    const layer_kind *kind;
    tensor_id input, output;
    const parameter *weight, *bias; /* either may be NULL; a weight is [outputs, inputs] */
    activation_kind activation;
};

/* Layers point into the network, so it must not be moved. */
typedef struct {
    uint32_t fields, dim;
    tensor tensors[MOST_TENSORS];
    parameter parameters[MOST_PARAMETERS];
    layer layers[MOST_LAYERS];
    uint32_t tensor_count, parameter_count, layer_count;
    size_t weight_count;
} network;

/* Builds the architecture that the settings name. */
void network_build(network *n, const model_settings *settings);

/* An embedding row starts with this many weights: its vector, then its wide weight. */
static inline uint32_t network_row_weights(const network *n) {
    return n->dim + 1;
}

/* For the layers. */
tensor_id network_add_tensor(network *n, uint32_t width, uint32_t gradient_width);
const parameter *network_add_parameter(network *n, const char *layer_name, const char *name,
                                       parameter shape);
void network_add_layer(network *n, layer added);
