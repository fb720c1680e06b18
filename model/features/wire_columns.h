/* Protobuf's columns as the encoder's view, and back. Results borrow from their source and from
 * the arena. */
#pragma once

#include "base/arena.h"
#include "model/features/columns.h"
#include "protos/clickd/v1/predictor.pb-c.h"

bool columns_from_request(const Clickd__V1__PredictRequest *request, arena *memory, columns *out,
                          error *err);

/* The labels are always set, so that the encoder refuses examples without them. */
bool columns_from_feedback(const Clickd__V1__Feedback *feedback, arena *memory, columns *out,
                           error *err);

/* The features, as `input->feature_count` messages. None of them may be shared. */
Clickd__V1__Column **columns_to_wire(const columns *input, arena *memory, error *err);

/* Makes a repeated field of bytes the column's values. */
bool column_view_tokens(column *out, const ProtobufCBinaryData *values, size_t count, arena *memory,
                        error *err);
