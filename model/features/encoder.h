/* The one way from named columns to a batch. One thread at a time. */
#pragma once

#include "model/features/batch.h"
#include "model/features/columns.h"

typedef struct encoder encoder;

typedef enum { FEATURE_UNKNOWN, FEATURE_ABSENT } feature_mismatch;

/* Hears of each column that is no feature, and of each feature that has no column. */
typedef struct {
    void (*notice)(void *context, feature_mismatch mismatch, span name);
    void *context;
} feature_watcher;

/* Borrows the settings. The watcher may be all zeros. */
encoder *encoder_create(const model_settings *settings, feature_watcher watcher, error *err);
void encoder_destroy(encoder *e);

/* Appends all the rows or none. Bad input is ERROR_INVALID, and names the row and the feature. */
bool encoder_append(encoder *e, const columns *input, batch *out, error *err);
