#include "model/network/initial_values.h"

#include "model/network/optimizer.h"

/* Uniform within this range, a vector's values have a deviation of 0.001. */
#define VECTOR_RANGE 0.0017320508f

static void fill_uniform(float *values, size_t count, uint64_t seed, float range) {
    for (size_t i = 0; i < count; i++)
        values[i] = range > 0.0f ? (2.0f * hash_uniform(seed, i) - 1.0f) * range : 0.0f;
}

static void fill_parameter(const parameter *p, uint32_t seed, float *values) {
    values += p->offset;
    fill_uniform(values, parameter_size(p), hash_at(hash_bytes(p->name, strlen(p->name)), seed),
                 p->range);
    for (size_t row = 0; p->range > 0.0f && row < p->rows; row++)
        for (size_t c = p->numbers.first; c < p->numbers.first + p->numbers.count; c++)
            values[row * p->columns + c] *= p->numbers.range / p->range;
    for (size_t i = 0; p->start != 0.0f && i < parameter_size(p); i++)
        values[i] += p->start;
}

void initial_dense(const network *n, float *values) {
    const train_settings *train = &n->settings->train;
    for (uint32_t i = 0; i < n->parameter_count; i++)
        fill_parameter(&n->parameters[i], train->seed, values);
    for (uint32_t i = 0; i < n->statistic_count; i++)
        fill_parameter(&n->statistics[i], train->seed, values);
    optimizer_start_state(&train->optimizer, values, n->weight_count);
}

void initial_row(const model_settings *settings, row_key key, float *row) {
    const train_settings *train = &settings->train;
    memset(row, 0, row_weight_count(settings) * sizeof *row);
    fill_uniform(row, settings->tables.items[key.table].dim,
                 hash_at(hash_at(train->seed, key.table), key.id), VECTOR_RANGE);
    optimizer_start_state(&train->embedding_optimizer, row, row_weight_count(settings));
}
