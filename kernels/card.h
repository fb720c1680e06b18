/* What only a GPU's back end has: fused operations, graphs, and facts of the card. The
 * rules at the top of backend.h hold here too. */
#pragma once

#include "kernels/backend.h"
#include "kernels/batch_keys.h"

/* Rows that `lookup` reads start at multiples of this many floats, and are read in such pieces. */
enum { QUAD = 4 };

#define NO_PLACE UINT32_MAX

/* What a lookup does with one field's ids. */
typedef struct {
    uint32_t table;
    uint32_t column, width; /* of its pooled vector; the width may be 0 */
    bool takes_mean;
} lookup_field;

/* Up to a QUAD of the columns of one field's vector, or with `first` NO_PLACE its wide weight. */
typedef struct {
    uint32_t field, first;
} lookup_piece;

/* What a lookup does with one number. Each member may be NO_PLACE. */
typedef struct {
    uint32_t mean, deviation, wide_weight; /* places in `parameters` */
    uint32_t column;                       /* of its copy among the vectors */
} lookup_number;

/* The start of a request on the device. Arrays are given in 32-bit words from this struct's start,
 * so one graph serves requests of every size up to its own. */
typedef struct {
    index_shape index;
    uint32_t examples;
    uint32_t shared_fields; /* the first fields have their ids in example 0 alone */
    uint32_t offsets;       /* cell (e, f) is the ids from offsets[e * fields + f] up to the next */
    uint32_t numbers;       /* [examples, numbers] */
    uint32_t ids;           /* of 64 bits, so it is even */
    uint32_t id_weights;    /* 0 for ones */
} lookup_request;

/* A byte for each id of a request. */
enum { ID_FOUND, ID_MISSED };

/* From a request's raw ids and numbers to a network's inputs: finds each id's row, pools the
 * vectors, standardises the numbers, and sets each logit to the wide part plus the sum of pairs.
 * Examples from the request's count up to `most_examples` are left alone.
 *
 * With `buckets`, it reads the cache's slots, and leaves each id's row and status in `id_rows` and
 * `statuses`. An id that was not found counts as zeros. Without, it reads `id_rows`. */
typedef struct {
    const lookup_request *request;
    uint32_t most_examples;

    const index_bucket *buckets;
    const float *slots;
    size_t slot_stride;
    float *id_rows;
    uint32_t row_quads; /* the stride of `id_rows`, and how much of a slot is read */
    uint8_t *statuses;

    const lookup_field *fields;
    const lookup_piece *pieces;
    const lookup_number *number_plans;
    uint32_t field_count, piece_count, number_count;
    uint32_t wide_column;        /* of a row */
    uint32_t paired, pair_width; /* the first vectors, whose pairs are summed; may be none */
    const float *parameters, *bias;

    float *vectors;
    size_t vector_stride;
    float *numbers, *logits; /* [examples, number_count] and [examples] */
} lookup_args;

enum { MOST_PERCEPTRON_LAYERS = 32 };

/* Hidden layers with a bias and ReLU each, and then one output with neither. Layer i's weights are
 * [widths[i + 1], widths[i]], and the output's are the last width. All are fp32 and dense. */
typedef struct {
    uint32_t layers; /* at least 1 */
    uint32_t widths[MOST_PERCEPTRON_LAYERS + 1];
    precision_kind precision; /* of the hidden layers' factors; not int8 */
} perceptron_shape;

typedef struct {
    const float *weights[MOST_PERCEPTRON_LAYERS], *biases[MOST_PERCEPTRON_LAYERS];
    const float *output_weights;
} perceptron_weights;

/* logits[r] += the perceptron's output for row r of x. A row that overflows on its way gets a logit
 * that is not finite, although cuBLASLt's ReLU need not let a NaN through. */
typedef struct {
    const perceptron_shape *shape; /* on the host, and read during the call */
    const float *packed;           /* as pack_perceptron left it */
    const float *x;
    size_t x_stride;
    uint32_t rows;
    float *logits;
    float *scratch; /* aligned room for perceptron_scratch_floats */
} perceptron_args;

typedef struct graph graph;

enum { CARD_UUID_BYTES = 16 };

struct card_operations {
    /* The same in all processes that use this card, whichever cards they can see. */
    const char *uuid;

    /* A stream whose kernels start before those that wait on plain streams. */
    stream *(*urgent_stream_create)(const backend *self, error *err);

    bool (*memory)(size_t *free_bytes, size_t *all_bytes, error *err);

    /* The scratch that a gemm of [m, k] and [k, n] needs, in any precision. */
    size_t (*product_floats)(uint32_t m, uint32_t k, uint32_t n);

    void (*lookup)(stream *s, const lookup_args *args);

    /* A `sum` is one list of one key. */
    size_t (*find_keys_words)(size_t ids);
    void (*find_keys)(stream *s, const find_keys_args *args);
    void (*find_slots)(stream *s, const find_slots_args *args);
    size_t (*sort_uses_words)(size_t ids, size_t sums);
    void (*sort_uses)(stream *s, const sort_uses_args *args);

    /* `storage` is aligned, and holds all of the weights from then on. */
    size_t (*packed_perceptron_floats)(const perceptron_shape *shape);
    void (*pack_perceptron)(stream *s, const perceptron_shape *shape,
                            const perceptron_weights *weights, float *storage);
    size_t (*perceptron_scratch_floats)(const perceptron_shape *shape, uint32_t rows);
    void (*perceptron)(stream *s, const perceptron_args *args);

    /* Calls `queue`, and keeps the operations that it queues on `s` instead of running them. It may
     * queue no copy to or from the host, and may not wait, follow, allocate or release. The graph
     * holds their arguments, so it reads whatever those addresses hold when it is replayed. */
    graph *(*record)(stream *s, void (*queue)(void *context), void *context, error *err);

    /* Queues all of a graph with one launch, on the stream that recorded it. */
    void (*replay)(stream *s, graph *g);

    /* Once no queued work uses it; NULL is fine. */
    void (*graph_destroy)(graph *g);
};
