#include "cli/client/predictor_client.h"

#include "base/hash.h"
#include "cli/client/retry.h"

#define TIMEOUT_SECONDS 60.0

enum { BATCH_ID_WORDS = 2 };

static const void *call(rpc_client *client, const char *method, const ProtobufCMessage *request,
                        call_turn turn, arena *memory, error *err) {
    return retry_rpc(client, &clickd__v1__predictor__descriptor, method, request, TIMEOUT_SECONDS,
                     turn, memory, err);
}

/* The daemon joins ids and their column of weights itself, by its own settings. */
static bool check_weights(const model_settings *served, const model_settings *own, error *err) {
    for (size_t i = 0; i < own->features.count; i++) {
        const feature_settings *a = &served->features.items[i], *b = &own->features.items[i];
        bool agree = a->weights && b->weights && strcmp(a->weights, b->weights) == 0 &&
                     (!a->separator || strcmp(a->separator, b->separator) == 0);
        if ((a->weights || b->weights) && !agree)
            return fail(err, ERROR_USAGE,
                        "feature %s: its weights and separator must be those of the daemon's model",
                        a->name);
    }
    return true;
}

model_settings *predictor_settings(rpc_client *client, const config_node *config,
                                   double *feedback_rate, error *err) {
    arena memory = {0};
    Clickd__V1__DescribeRequest request = CLICKD__V1__DESCRIBE_REQUEST__INIT;
    const Clickd__V1__DescribeResponse *response =
        call(client, "Describe", &request.base, FIRST_CALL, &memory, err);
    model_settings *served =
        response ? model_settings_parse(span_of(response->settings_json), "the daemon's model", err)
                 : NULL;
    model_settings *settings = served
                                   ? model_settings_override(served, config, SAME_FEATURES,
                                                             "leave its shape to the daemon", err)
                                   : NULL;
    if (settings && !check_weights(served, settings, err)) {
        model_settings_free(settings);
        settings = NULL;
    }
    if (settings && feedback_rate)
        *feedback_rate = response->negative_sample_rate > 0 ? response->negative_sample_rate : 1;
    model_settings_free(served);
    arena_free(&memory);
    return settings;
}

/* A replica scores an id as unknown if its row is late. A command can wait for it. */
static const Clickd__V1__PredictResponse *whole_scores(rpc_client *client,
                                                       const Clickd__V1__PredictRequest *request,
                                                       arena *memory, error *err) {
    backoff patience = backoff_begin();
    do {
        const Clickd__V1__PredictResponse *response =
            call(client, "Predict", &request->base, LATER_CALL, memory, err);
        if (!response || response->degraded_ids == 0)
            return response;
        error_set(err, ERROR_UNAVAILABLE,
                  "the replica did not get the rows of %u ids from Redis within its fleet.budget",
                  response->degraded_ids);
    } while (backoff_wait(&patience, err));
    return NULL;
}

const Clickd__V1__PredictResponse *predictor_predict(rpc_client *client, const columns *input,
                                                     arena *memory, error *err) {
    Clickd__V1__PredictRequest request = CLICKD__V1__PREDICT_REQUEST__INIT;
    request.rows = input->count;
    request.n_candidates = input->feature_count;
    request.candidates = columns_to_wire(input, memory, err);
    const Clickd__V1__PredictResponse *response =
        request.candidates ? whole_scores(client, &request, memory, err) : NULL;
    if (!response || response->n_scores == input->count)
        return response;
    error_set(err, ERROR_FAILED, "the daemon gave %zu scores for %u examples", response->n_scores,
              input->count);
    return NULL;
}

static bool has_weights(const batch *b) {
    for (uint32_t i = 0; i < b->count; i++)
        if (b->weights.items[i] != 1)
            return true;
    return false;
}

bool feedback_message(const columns *input, const batch *encoded, arena *memory,
                      Clickd__V1__Feedback *message, error *err) {
    clickd__v1__feedback__init(message);
    message->rows = input->count;
    message->n_candidates = input->feature_count;
    message->candidates = columns_to_wire(input, memory, err);
    message->n_labels = input->count;
    message->labels = encoded->labels.items;
    message->n_weights = has_weights(encoded) ? input->count : 0;
    message->weights = encoded->weights.items;
    message->weights_are_final = true;
    uint64_t *id = arena_allocate(memory, BATCH_ID_WORDS, sizeof *id, err);
    for (size_t i = 0; id && i < BATCH_ID_WORDS; i++)
        id[i] = hash_entropy();
    message->batch_id = (ProtobufCBinaryData){BATCH_ID_WORDS * sizeof *id, (uint8_t *)id};
    return message->candidates && id;
}

bool predictor_send_feedback(rpc_client *client, Clickd__V1__Feedback message, arena *memory,
                             error *err) {
    return call(client, "SendFeedback", &message.base, LATER_CALL, memory, err) != NULL;
}
