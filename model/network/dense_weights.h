/* The dense weights of one step. Once published they never change, so a reader pins them and needs
 * no lock; a step writes a fresh set, and unpinned sets are reused. */
#pragma once

#include "base/threads/thread.h"
#include "kernels/backend.h"
#include "model/network/product_plan.h"

#include <stdatomic.h>

typedef struct dense_pool dense_pool;

typedef struct dense_weights {
    uint64_t step;
    float *values;                              /* device: the network's `floats` */
    matrix packed[MOST_LAYERS][MOST_STRETCHES]; /* ready for scoring's products */
    float *packed_storage;
    atomic_uint pins;
    dense_pool *pool;
    struct dense_weights *next_free;
} dense_weights;

struct dense_pool {
    const network *network;
    const backend *device;
    precision_kind precision; /* of scoring */
    pthread_mutex_t lock;
    dense_weights *free_sets;
};

void dense_pool_init(dense_pool *pool, const network *n, const backend *device,
                     precision_kind precision);

/* Every set must have been unpinned. */
void dense_pool_destroy(dense_pool *pool);

/* A set with one pin and no meaningful content. */
dense_weights *dense_pool_take(dense_pool *pool, error *err);

/* The right factor of one stretch of a layer's forward, before packing. */
matrix dense_weights_stretch(const float *parameters, const layer *l, product_stretch s);

/* Queues the packing of `values`. */
void dense_weights_pack(dense_weights *w, stream *s);

dense_weights *dense_weights_pin(dense_weights *w);

/* From any thread, once no queued work of the caller's reads the set. NULL is fine. */
void dense_weights_unpin(dense_weights *w);
