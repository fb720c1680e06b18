/* A specimen: a copy of a model that is small enough to open on each device in a moment. It has the
 * model's settings, its dense weights, and some rows of each table. Using it leaves the model, its
 * cache and its counts alone.
 *
 * Zeros hide wrong arithmetic, and a young model has little else. So at least half of the rows are
 * made up, and so is each dense tensor that is all zeros. */
#pragma once

#include "model/store/model.h"

typedef struct {
    model_settings *settings;
    network *network;
    row_shape shape;
    uint32_t rows_per_table;
    uint64_t *ids; /* [tables, rows_per_table], rising within each table */
    float *rows;   /* one for each id */
    float *dense;
} specimen;

/* Reads the store's newest commit. Free the specimen even if this fails. */
bool specimen_take(specimen *s, const row_store *store, error *err);
void specimen_free(specimen *s);

/* A model in a store of its own, with an empty cache that has room for all of its rows. */
model *specimen_open(const specimen *s, const backend *device, precision_kind precision,
                     error *err);
