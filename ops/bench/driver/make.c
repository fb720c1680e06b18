#include "ops/bench/driver/make.h"

#include "base/memory.h"
#include "cache/run_writer.h"
#include "model/checkpoint/checkpoint.h"
#include "model/network/initial_values.h"
#include "model/network/optimizer.h"
#include "model/store/stored_model.h"

#include <math.h>

/* LMDB keeps a transaction's pages in memory. */

/* The range of rows, biases, and all else that starts as a constant. */
#define SMALL_RANGE 0.1f

/* A range of √(6 / inputs) keeps the size of what passes through a matrix and a ReLU. */
#define MATRIX_GAIN 2.449f

/* Odd multiples of a small step within `range` of 0, and so never 0 itself. */
static float nonzero_uniform(uint64_t seed, uint64_t position, float range) {
    return (2.0f * hash_uniform(seed, position) - 1.0f + 0x1p-24f) * range;
}

static void fill_parameter(const parameter *p, uint32_t seed, float *values) {
    uint64_t own_seed = hash_at(hash_bytes(p->name, strlen(p->name)), seed);
    float range = p->range > 0.0f ? MATRIX_GAIN / sqrtf((float)p->columns) : SMALL_RANGE;
    for (size_t i = 0; i < parameter_size(p); i++)
        values[p->offset + i] = p->start + nonzero_uniform(own_seed, i, range);
}

/* The other statistics are counts, or the scales of numbers, and stay as in a new model. */
static bool is_of_units(const parameter *statistic) {
    return strstr(statistic->name, ".running_mean") || strstr(statistic->name, ".running_var");
}

static void fill_dense(const network *n, float *values) {
    const train_settings *train = &n->settings->train;
    initial_dense(n, values);
    for (uint32_t i = 0; i < n->parameter_count; i++)
        fill_parameter(&n->parameters[i], train->seed, values);
    for (uint32_t i = 0; i < n->statistic_count; i++)
        if (is_of_units(&n->statistics[i]))
            fill_parameter(&n->statistics[i], train->seed, values);
    optimizer_start_state(&train->optimizer, values, n->weight_count);
}

static void fill_row(const model_settings *settings, row_key key, float *row) {
    uint64_t seed = hash_at(row_key_hash(key), settings->train.seed);
    uint32_t dim = settings->tables.items[key.table].dim, weights = row_weight_count(settings);
    for (uint32_t i = 0; i < weights; i++)
        row[i] = i < dim || i == weights - 1 ? nonzero_uniform(seed, i, SMALL_RANGE) : 0.0f;
    optimizer_start_state(&settings->train.embedding_optimizer, row, weights);
}

/* Each id falls in a stretch of its own, so they rise without a sort. */
static row_key key_at(uint32_t table, uint64_t number, uint64_t count) {
    uint64_t stretch = INT64_MAX / count;
    return (row_key){number * stretch + hash_at(table, number) % stretch, table};
}

static bool put_table(run_writer *w, const model_settings *settings, uint32_t table, uint64_t count,
                      float *row, error *err) {
    for (uint64_t i = 0; i < count; i++) {
        row_key key = key_at(table, i, count);
        fill_row(settings, key, row);
        if (!run_writer_add(w, key, (row_facts){.count = 1}, row, err))
            return false;
    }
    return true;
}

static bool put_rows(row_store *store, const model_settings *settings, uint64_t rows, error *err) {
    uint32_t tables = (uint32_t)settings->tables.count;
    if (tables == 0 && rows > 0)
        return fail(err, ERROR_USAGE, "no feature gives ids, so there can be no rows");
    float *row = memory_zeroed(row_store_shape(store).floats, sizeof *row, err);
    transaction t = {0};
    run_writer w = {0};
    bool ok = row && transaction_write(&t, row_store_database(store), err) &&
              run_writer_begin(&w, store, &t, err);
    for (uint32_t table = 0; ok && table < tables; table++)
        ok = put_table(&w, settings, table, rows / tables + (table < rows % tables), row, err);
    ok = ok && run_writer_finish(&w, err);
    run_writer_free(&w);
    free(row);
    return transaction_finish(&t, ok, err);
}

static bool put_dense(row_store *store, const network *n, uint64_t rows, error *err) {
    float *values = memory_zeroed(n->floats, sizeof *values, err);
    if (!values)
        return false;
    fill_dense(n, values);
    transaction t;
    bool ok = transaction_write(&t, row_store_database(store), err) &&
              stored_model_put_dense(store, &t, n, values, err) &&
              stored_model_put_header(store, &t, n->settings->json, &(progress){.rows = rows}, err);
    free(values);
    return transaction_finish(&t, ok, err);
}

bool make_checkpoint(const model_settings *settings, uint64_t rows, const char *path, error *err) {
    manifest saved = {0};
    network *n = network_create(settings, err);
    row_store *store = n ? row_store_create(NULL, stored_model_row_shape(settings), err) : NULL;
    bool ok = store && put_rows(store, settings, rows, err) && put_dense(store, n, rows, err) &&
              checkpoint_save(store, path, &saved, err);
    manifest_free(&saved);
    row_store_close(store);
    network_destroy(n);
    return ok;
}
