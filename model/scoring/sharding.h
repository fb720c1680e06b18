/* One batch on several ranks. Each has all of the batch, computes a share of its examples, and owns
 * a share of its keys. So each can tell which rows another needs, and nobody has to ask:
 *
 *     plan -> fetch own rows -> lend -> forward and backward -> return gradients -> step own rows
 *
 * All but the plan are collective. */
#pragma once

#include "base/team.h"
#include "model/features/batch_index.h"

/* Keys by number, a stretch for each rank. */
typedef struct {
    ARRAY(uint32_t) keys, starts;
} key_lists;

/* Start from zeros, with `ranks` and `stream` set. */
typedef struct {
    const team *ranks;
    stream *stream;
    uint32_t examples, unit;
    ARRAY(uint32_t) first_keys; /* by rank, and then the end */
    key_lists lent, borrowed;
    ARRAY(uint32_t) by_key;
    ARRAY(row_key) unsorted;
    parcels out, in;
    transfer on_host;
} sharding;

void sharding_free(sharding *s, const backend *device);

/* Renumbers the index's keys, so that each rank's follow one another. Examples are shared out in
 * whole units. */
bool sharding_plan(sharding *s, batch_index *index, const batch *b, uint32_t unit, error *err);

static inline item_range sharding_keys_of(const sharding *s, unsigned rank) {
    const uint32_t *first = s->first_keys.items + rank;
    return (item_range){first[0], first[1] - first[0]};
}

/* Some floats on the device for each of the batch's keys. */
typedef struct {
    const backend *device;
    float *values;
    size_t stride, width; /* only the first `width` of each travel */
} key_matrix;

/* Completes `found` for all keys, and the rows for those that this rank's examples have. */
bool sharding_lend_rows(sharding *s, key_matrix rows, bool *found, error *err);

/* Completes the gradients of this rank's own keys, and gives the sum of all ranks' squares. */
bool sharding_return_gradients(sharding *s, key_matrix gradients, double *squares, error *err);

/* Replace floats on the device by their sums over all ranks, or by those of the leader.
 * sharding_sum adds the squares of the sums to `squares`, unless that is NULL. */
bool sharding_sum(sharding *s, const backend *device, float *values, size_t count, double *squares,
                  error *err);
bool sharding_take_leaders(sharding *s, const backend *device, float *values, size_t count,
                           error *err);

/* Sets one float on the device. This rank calls it alone. */
bool sharding_set(sharding *s, const backend *device, float *place, float value, error *err);

/* Completes a float for each example, on the host. */
bool sharding_pool_examples(sharding *s, float *values, error *err);
