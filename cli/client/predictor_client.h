/* Calls to a daemon's Predictor service, from columns. All retry while it is busy, and those after
 * predictor_settings also while it restarts. */
#pragma once

#include "daemon/net/grpc/client.h"
#include "model/features/batch.h"
#include "model/features/wire_columns.h"

/* The serving model's settings under a config, which can say how the user's files are laid out.
 * Also gives the daemon's feedback.negative_sample_rate, unless that is NULL. */
model_settings *predictor_settings(rpc_client *client, const config_node *config,
                                   double *feedback_rate, error *err);

/* The reply, in the arena, has one score per example. */
const Clickd__V1__PredictResponse *predictor_predict(rpc_client *client, const columns *input,
                                                     arena *memory, error *err);

/* The features go as they are; labels and weights come from their encoded form, and are final. The
 * message borrows from all three, and has a batch id of its own, so that a retry is not learned
 * twice. */
bool feedback_message(const columns *input, const batch *encoded, arena *memory,
                      Clickd__V1__Feedback *message, error *err);

bool predictor_send_feedback(rpc_client *client, Clickd__V1__Feedback message, arena *memory,
                             error *err);
