/* The one way from named columns to a batch. One thread at a time. */
#pragma once

#include "model/features/batch.h"
#include "model/features/sources.h"

typedef struct encoder encoder;

/* Borrows the settings. The observer may be all zeros. */
encoder *encoder_create(const model_settings *settings, feature_observer observer, error *err);
void encoder_destroy(encoder *e);

/* Appends all examples or none. Bad input is ERROR_INVALID, and names the example and feature.
 * Examples without labels are being served, so a feature with `serve_as` has that value. */
bool encoder_append(encoder *e, const columns *input, batch *out, error *err);

/* Replaces the batch with one request's examples. If each context feature is the same for all,
 * they share it, and nothing can be appended until the batch has been emptied. */
bool encoder_take_request(encoder *e, const columns *input, batch *out, error *err);

/* The block that was just encoded, with its lists of text as they were split. So a daemon gets the
 * same ids whatever separator its model has. Features with a column of weights stay as they came.
 * The result borrows from the block, the arena and the encoder. */
bool encoder_split_view(const encoder *e, const columns *input, arena *memory, columns *out,
                        error *err);

/* How many of the examples just encoded, at least one, lacked the plain number `f`. */
uint32_t encoder_missing_numbers(const encoder *e, const feature_settings *f, uint32_t examples);
