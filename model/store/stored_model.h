/* A whole model at rest in a row store: rows, dense tensors, settings and progress.
 *
 *     checkpoint <-> stored model <-> model (cached, scoring and learning)
 *
 * Dense tensors are blobs with the names that they have in a checkpoint. */
#pragma once

#include "cache/row_store.h"
#include "model/network/architectures/architectures.h"
#include "model/store/progress.h"

/* A parameter's served weights, one slot of their optimizer's state, their lead, or a statistic. */
typedef struct {
    char name[TENSOR_NAME_SIZE];
    const parameter *parameter;
    size_t offset; /* in the network's `floats` */
    bool never_negative;
    bool is_lead; /* all zeros where it is not stored: older formats have none */
} dense_tensor;

size_t dense_tensor_count(const network *n);
dense_tensor dense_tensor_at(const network *n, size_t index);

static inline span dense_tensor_bytes(const dense_tensor *t, const float *values) {
    return (span){(const char *)(values + t->offset), parameter_size(t->parameter) * sizeof(float)};
}

/* A row is its weights, then as many floats again for each slot of their optimizer's state. */
row_shape stored_model_row_shape(const model_settings *settings);

/* A replica's row is only its weights. */
row_shape stored_model_partial_shape(const model_settings *settings);

/* A store with an untrained model at step 0. A NULL path makes it scratch. */
row_store *stored_model_create_untrained(const char *path, const model_settings *settings,
                                         error *err);

/* stored_model_create_untrained for a replica. */
row_store *stored_model_create_partial(const char *path, const model_settings *settings,
                                       error *err);

/* The header is the settings, as JSON, and the progress. The caller frees the settings. */
bool stored_model_put_header(const row_store *store, transaction *t, const char *settings_json,
                             const progress *p, error *err);
model_settings *stored_model_get_header(const row_store *store, transaction *t, progress *p,
                                        error *err);

/* `values` is the network's `floats`, in host memory. */
bool stored_model_put_dense(const row_store *store, transaction *t, const network *n,
                            const float *values, error *err);
bool stored_model_get_dense(const row_store *store, transaction *t, const network *n, float *values,
                            error *err);

/* Notes are bytes that a trainer's owner stores with a step. With none, their data is NULL. */
bool stored_model_put_notes(const row_store *store, transaction *t, span notes, error *err);
bool stored_model_get_notes(const row_store *store, transaction *t, span *notes, error *err);
