/* The dense weights of one step. Once published they never change, so a reader pins them and needs
 * no lock; a step writes a fresh set, and unpinned sets are reused. */
#pragma once

#include "base/threads/thread.h"
#include "kernels/backend.h"
#include "model/network/network.h"

#include <stdatomic.h>

enum { MOST_STRETCHES = 3 };

typedef struct {
    uint32_t first, width; /* within the input */
    precision_kind precision;
    bool of_context; /* needed once for a request. Such stretches come first, and never last. */
    /* Unless `fold` is MAP_ZERO, the weights from `folded` on are added to its own, or subtracted.
     */
    map_kind fold;
    uint32_t folded;
} product_stretch;

/* A linear layer's forward, as up to three products over stretches of its input. Each goes on from
 * the sums of the one before, and its weights are packed by themselves. */
typedef struct {
    product_stretch stretches[MOST_STRETCHES];
    uint32_t count;
} product_plan;

/* A layer that compares a history with its target has these stretches of the next layer's weights,
 * which leave that layer none. See layers/attention.c. */
enum { QUERY_STRETCH, KEY_STRETCH, PRODUCT_STRETCH };

/* The plan depends on no batch, so neither do an example's bits. */
product_plan product_plan_of(const network *n, const layer *l, precision_kind precision);

/* A product with one output is cheap in fp32, and is often a term of the logit itself. */
static inline precision_kind product_precision(const layer *l, precision_kind wanted) {
    return l->weight->rows > 1 ? wanted : PRECISION_FP32;
}

typedef struct dense_pool dense_pool;

typedef struct dense_weights {
    uint64_t step;
    uint64_t serial; /* new each time that the set is taken from the pool */
    float *values;   /* device: the network's `floats` */
    matrix packed[MOST_LAYERS][MOST_STRETCHES]; /* ready for scoring's products */
    float *packed_storage; /* starts with the pool's perceptron, if it has one */
    atomic_uint pins;
    dense_pool *pool;
    struct dense_weights *next_free;
} dense_weights;

struct dense_pool {
    const network *network;
    const backend *device;
    precision_kind precision;    /* of scoring */
    perceptron_shape perceptron; /* that scoring fuses; no layers on the CPU */
    pthread_mutex_t lock;
    dense_weights *free_sets;
    uint64_t serials;
};

void dense_pool_init(dense_pool *pool, const network *n, const backend *device,
                     precision_kind precision);

/* Every set must have been unpinned. */
void dense_pool_destroy(dense_pool *pool);

/* A set with one pin and no meaningful content. */
dense_weights *dense_pool_take(dense_pool *pool, error *err);

/* The storage that all stretches of a layer's forward take. */
size_t plan_floats(const backend *device, const network *n, const layer *l,
                   precision_kind precision);

/* Queues the packing of the right factor of one stretch, and returns that factor. */
matrix pack_stretch(stream *s, const float *parameters, const layer *l, product_stretch own,
                    float *storage);

/* Queues the packing of `values`. */
void dense_weights_pack(dense_weights *w, stream *s);

/* Queues a copy of the values and of their packing, into a set that has been packed before. */
void dense_weights_copy(dense_weights *to, const dense_weights *from, stream *s);

dense_weights *dense_weights_pin(dense_weights *w);

/* From any thread, once no queued work of the caller's reads the set. NULL is fine. */
void dense_weights_unpin(dense_weights *w);
