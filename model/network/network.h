/* A network's plan: its tensors, its parameters, and the layers between them, in order. It holds
 * no values, and calls no back end. */
#pragma once

#include "kernels/card.h"
#include "model/settings/settings.h"

/* The limits of the config's keys keep every network within these. */
enum { MOST_LAYERS = 512, MOST_TENSORS = 768, MOST_PARAMETERS = 512, TENSOR_NAME_SIZE = 256 };

/* What a tensor has one row for: an example, or from FIRST_HISTORY on, an id in a history. */
enum { EXAMPLES, FIRST_HISTORY, MOST_DOMAINS = FIRST_HISTORY + MOST_ATTENDED };

typedef struct {
    uint32_t domain;
    uint32_t width;
    uint32_t gradient_width; /* the leading columns that need a gradient */
    bool by_group;           /* its rows are groups of normalised examples instead */
    bool only_in_training;
    bool by_position;     /* its rows are the ids of a history that all examples share instead */
    bool outlasts_blocks; /* of a history: scoring keeps all its rows, and not just a block's */
    bool is_comparison;   /* it holds [q, k, q - k, q k] for each history of an attention */
    /* A hash for each column of what it stands for, which outlasts a change of the features. NULL
     * where that moves no column. */
    uint64_t *names;

    uint32_t context_width; /* the leading columns that are the same for all candidates */
    bool once;              /* all is context, so a shared context computes only row 0 */
    /* The columns, at either end, that hold numbers or values as large as numbers. */
    uint32_t numbers_first, numbers_width;
    bool numbers_are_context;
} tensor;

typedef uint32_t tensor_id;
enum { TENSOR_NUMBERS, TENSOR_LOGIT };

/* Some columns of a tensor. */
typedef struct {
    tensor_id tensor;
    uint32_t first, width;
} slice;

#define LOGIT ((slice){TENSOR_LOGIT, 0, 1})

static inline slice slice_part(slice whole, uint32_t first, uint32_t width) {
    return (slice){whole.tensor, whole.first + first, width};
}

/* Columns of a random matrix that start within a range of their own. */
typedef struct {
    uint32_t first, count;
    float range;
} narrow_columns;

/* The parts of one history's comparison with its target. */
enum { QUERY, KEY, DIFFERENCE, PRODUCT, QUARTERS };

/* Dense values, shaped as PyTorch shapes them. */
typedef struct {
    char name[TENSOR_NAME_SIZE];
    uint32_t rows, columns; /* a vector has 0 rows */
    size_t offset;          /* in the network's `floats` */
    float start, range;     /* values start uniform within `range` of `start` */
    narrow_columns numbers;
    bool never_negative;
    const uint64_t *row_names, *column_names; /* like a tensor's `names` */
} parameter;

static inline size_t parameter_size(const parameter *p) {
    return (size_t)(p->rows ? p->rows : 1) * p->columns;
}

/* What is kept of the numbers that are standardised: vectors that lie end to end. */
enum { NUMBER_MEAN, NUMBER_DEVIATION, NUMBER_COUNT, NUMBER_STATISTICS };

typedef struct layer layer;
typedef struct pass pass;

typedef struct {
    void (*forward)(const layer *self, pass *p);
    void (*backward)(const layer *self, pass *p);
} layer_kind;

/* Each kind uses the members that it needs. */
struct layer {
    const layer_kind *kind;
    slice input, second_input, output;
    slice kept;              /* what the forward leaves for the backward */
    const parameter *weight; /* a product's, [outputs, inputs] */
    const parameter *scale, *bias, *running;
    activation_kind activation;
    uint32_t number;
    bool is_in_lookup; /* a card's fused lookup does its forward */
};

/* The first layer: the bias, and the weights of the wide part's numbers. */
enum { WIDE_LAYER };

/* Where a field's ids go. */
typedef struct {
    uint32_t column; /* of its vector in the tensor `vectors` */
    uint32_t list;   /* the place of its width in `widths` */
    uint32_t domain; /* EXAMPLES, unless attention pools it */
} field_plan;

/* Neighbouring fields that one operation looks up. */
typedef struct {
    uint32_t first, count;
} field_run;

typedef CONFIG_LIST(field_run) field_runs;

typedef struct {
    const feature_settings *feature;
    slice keys; /* the vectors of its ids */
    /* The domains of the histories that are scored with it, its own included. All of them have the
     * same rows, and their tensors are in the first. */
    uint32_t first_domain, end_domain;
    uint32_t compare_layer;
    /* Only in the first domain: the layers that give each row its score, and where they leave it.
     */
    uint32_t first_layer, end_layer;
    tensor_id scores;
} history;

typedef struct {
    const model_settings *settings;
    tensor tensors[MOST_TENSORS];
    layer layers[MOST_LAYERS];
    parameter parameters[MOST_PARAMETERS]; /* that the optimizer steps */
    parameter statistics[MOST_PARAMETERS]; /* of numbers and of normalised units */
    uint32_t tensor_count, layer_count, parameter_count, statistic_count;

    /* One array holds all parameters as they are served, then as much again for each slot of their
     * optimizer's state and for the trained weights' lead over them, then the statistics. */
    size_t weight_count, statistic_floats, floats;

    const parameter *intercept;     /* the logit's bias */
    const parameter *number_scales; /* the first of NUMBER_STATISTICS, or NULL */
    bool normalizes;                /* whether any layer normalises groups of examples */

    field_plan *fields;
    field_runs vector_runs, wide_runs;
    width_list widths; /* of the vectors, each once */
    tensor_id vectors;
    history histories[MOST_DOMAINS]; /* by domain */
    uint32_t domain_count;

    /* What a card fuses in scoring: the sum of the pairs of the first `paired` vectors, and the
     * layers from `perceptron_layer` on, unless `perceptron` has none. */
    uint32_t paired, pair_width;
    perceptron_shape perceptron;
    uint32_t perceptron_layer;

    arena memory;
    error failure; /* wiring goes on after one, and is checked at its end */
    bool failed;
} network;

/* A row starts with this many weights: room for the widest vector, then the wide weight. */
static inline uint32_t row_weight_count(const model_settings *settings) {
    return settings->widest_dim + 1;
}

static inline uint32_t network_slots(const network *n) {
    return optimizer_slots(n->settings->train.optimizer.type);
}

/* Where the leads begin in the network's `floats`. */
static inline size_t network_leads(const network *n) {
    return n->weight_count * (1 + network_slots(n));
}
