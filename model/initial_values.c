#include "model/initial_values.h"

#include "model/optimizer.h"

/* Uniform within this range, a vector's values have a deviation of 0.01. */
#define VECTOR_RANGE 0.017320508f

static void fill_uniform(float *values, size_t count, uint64_t seed, float range) {
    for (size_t i = 0; i < count; i++)
        values[i] = range > 0.0f ? (2.0f * hash_uniform(seed, i) - 1.0f) * range : 0.0f;
}

void initial_dense(const network *n, const train_settings *train, float *values) {
    for (uint32_t i = 0; i < n->parameter_count; i++) {
        const parameter *p = &n->parameters[i];
        uint64_t seed = hash_at(hash_bytes(p->name, strlen(p->name)), train->seed);
        fill_uniform(values + p->offset, parameter_size(p), seed, p->initial_range);
    }
    optimizer_start_state(&train->optimizer, values, n->weight_count);
}

void initial_row(const network *n, const train_settings *train, row_key key, float *row) {
    fill_uniform(row, n->dim, hash_at(hash_at(train->seed, key.table), key.id), VECTOR_RANGE);
    row[n->dim] = 0.0f;
    optimizer_start_state(&train->embedding_optimizer, row, network_row_weights(n));
}
