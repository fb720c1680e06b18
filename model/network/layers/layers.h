/* The layers that architectures are made of. Those that write the LOGIT add to what is in it. */
#pragma once

#include "model/network/wiring.h"

/* numbers.c: standardising is no layer, since a batch can have several passes. The numbers of a
 * whole batch are standardised once, in place, by the pass's `weights`. */
void add_standardizing(network *n);
void standardize_numbers(const pass *p, float *numbers, uint32_t examples);

/* lookup.c */

/* A bias, a weight for each of the wide part's numbers, and its fields' pooled wide weights. */
void add_wide(network *n);

/* The deep part's pooled vectors, and `spare` more columns for the caller to fill. */
slice add_vectors(network *n, uint32_t spare);

/* A field's columns among the pooled vectors. */
slice vector_of(const network *n, const feature_settings *f);

/* The numbers that the deep part reads. */
slice deep_numbers(const network *n);
bool deep_numbers_are_context(const network *n);

/* The vectors, then any products of histories and their targets, then the deep part's numbers. */
slice add_embedding(network *n);

/* attention.c: fills in the vectors of a sequence that attends to a target, and of the later ones
 * that share its attention. */
void add_attention(network *n, const feature_settings *sequence);

/* pairs.c */

/* The width that all vectors share. If they share none, wiring fails. */
uint32_t shared_vector_width(network *n);

/* The dot products of all pairs of the input's vectors: their sum, or each one. The sum's input
 * is the first of the pooled vectors. */
void add_pair_sum(network *n, slice input, uint32_t width);
void add_pair_products(network *n, slice input, uint32_t width, slice output);

/* linear.c */

/* How wide the random weights start. Rows' vectors are small, and learn in step with the weights
 * between them and the logit, so the layers at both ends start wide. */
typedef enum { START_INNER, START_OUTER, START_NARROW, START_AT_ZERO } start_kind;

typedef struct {
    const char *name;
    slice input, output;
    activation_kind activation;
    bool bias; /* only for the first layer that writes the output */
    float bias_start;
    start_kind start;
} linear_options;

void add_linear(network *n, linear_options options);

/* normalization.c */

/* Has no parameters, and does nothing in scoring: the caller then applies the layer's `running`. */
const layer *add_training_normalization(network *n, const char *name, slice input);

/* Normalises, scales and shifts. */
slice add_batch_norm(network *n, const char *name, slice input);

/* units.c: ReLU and dropout work in place. `number` picks dropout's random sequence. */
slice add_units(network *n, const char *name, slice input, unit_kind kind);
void add_dropout(network *n, slice values, uint32_t number);

/* arithmetic.c */
void add_copy(network *n, slice input, slice output);
void add_multiply(network *n, slice first, slice second, slice output);

/* first * factor + carried, element by element. */
slice add_multiply_add(network *n, slice first, slice factor, slice carried);

/* perceptron.c */

typedef struct {
    const char *name; /* its layers are NAME.0, NAME.1 and so on */
    width_list widths;
    unit_kind units;
    bool batch_norm, dropout;
    bool of_context; /* the input is all context. Needs plain ReLU, and a linear layer after. */
} stack_options;

/* Returns the last layer's output, or with no layers the input. */
slice add_stack(network *n, slice input, stack_options options);

/* The settings' hidden layers, then a product into the logit. */
void add_perceptron(network *n, slice input);
