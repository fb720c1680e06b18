/* The served dense weights, at addresses that never change. A graph holds addresses, while each
 * step writes a fresh set; so the first request after a step copies that set here. */
#pragma once

#include "model/network/dense_weights.h"

/* All zeros is none. */
typedef struct {
    dense_weights *set;
    atomic_uint_fast64_t serial; /* of the set that it is a copy of */
    pthread_mutex_t lock;
} fixed_weights;

/* Only lays the set out. Synchronise the stream afterwards. */
bool fixed_weights_init(fixed_weights *f, dense_pool *pool, stream *s, error *err);
void fixed_weights_free(fixed_weights *f);

/* Copies `served` unless that is done, and waits for it. Call it within a probe: then all callers
 * pass the same set, and no graph that reads an earlier one still runs. */
bool fixed_weights_catch_up(fixed_weights *f, const dense_weights *served, stream *s, error *err);
