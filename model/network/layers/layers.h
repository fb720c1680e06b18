/* The layers that architectures are made of. Those that take an `output` add to what is in it. */
#pragma once

#include "model/network/network.h"

/* Each field's pooled vector, then the numbers. */
tensor_id add_embedding(network *n);

/* A bias, a weight for each number, and each field's pooled wide weights. Add it first. */
void add_wide(network *n, tensor_id output);

/* The sum of the dot products of all pairs of an embedding's fields. */
void add_pairs(network *n, tensor_id embedded, tensor_id output);

typedef struct {
    const char *name;
    tensor_id input, output;
    activation_kind activation;
    bool bias;      /* only for the first layer that writes the output */
    bool from_zero; /* else the weights start at random */
} linear_options;

void add_linear(network *n, linear_options options);

/* The settings' hidden layers with ReLU, then a product without a bias. */
void add_perceptron(network *n, tensor_id input, const network_settings *settings,
                    tensor_id output);
