/* Calls to a daemon's Predictor service, from columns. All retry while it is busy, and those after
 * predictor_settings also while it restarts. */
#pragma once

#include "daemon/grpc/client.h"
#include "model/features/batch.h"
#include "model/features/wire_columns.h"

/* The serving model's settings under a config, which can say how the user's files are laid out. */
model_settings *predictor_settings(rpc_client *client, const config_node *config, error *err);

/* A daemon divides the weights of negatives by its own rate. Files that name a rate are left with
 * what remains of theirs, so that no row is corrected twice. predictor_settings does this. */
void allow_for_feedback_sampling(data_settings *data, double feedback_rate);

/* The reply, in the arena, has one score per row. */
const Clickd__V1__PredictResponse *predictor_predict(rpc_client *client, const columns *input,
                                                     arena *memory, error *err);

/* The features go as they are; labels and weights come from their encoded form. The message borrows
 * from all three, and has a batch id of its own, so that a retry is not learned twice. */
bool feedback_message(const columns *input, const batch *encoded, arena *memory,
                      Clickd__V1__Feedback *message, error *err);

bool predictor_send_feedback(rpc_client *client, Clickd__V1__Feedback message, arena *memory,
                             error *err);
