/* The gRPC port for ad servers: the Predictor's handlers, and the table of all its methods. */
#include "daemon/api/rpc/handlers.h"

#include "daemon/api/kserve/handlers.h"
#include "daemon/feedback/intake.h"
#include "daemon/fleet/replica.h"
#include "daemon/serving/prediction.h"
#include "model/features/wire_columns.h"
#include "protos/clickd/v1/predictor.pb-c.h"
#include "protos/inference/inference.pb-c.h"

#define KSERVE (&inference__grpcinference_service__descriptor)

typedef struct {
    prediction prediction;
    rpc_call *call;
} predict_call;

static void reply_with_scores(prediction *p, const prediction_result *result,
                              const error *failure) {
    rpc_call *call = ((predict_call *)p)->call;
    if (failure) {
        rpc_fail(call, failure);
        return;
    }
    Clickd__V1__PredictResponse response = CLICKD__V1__PREDICT_RESPONSE__INIT;
    response.version = (char *)result->version;
    response.step = result->step;
    response.n_scores = result->count;
    response.scores = (float *)result->scores;
    response.unknown_ids = result->unknown_ids;
    response.degraded_ids = result->degraded_ids;
    rpc_reply(call, &response.base);
}

static void handle_predict(void *context, rpc_call *call, const ProtobufCMessage *message) {
    served_model *s = &((service *)context)->served;
    const Clickd__V1__PredictRequest *request = (const Clickd__V1__PredictRequest *)message;
    predict_call own = {{.done = reply_with_scores, .deadline = rpc_call_deadline(call)}, call};
    error err;
    if (served_model_check_name(s, request->model, &err) &&
        columns_from_request(request, rpc_call_memory(call), &own.prediction.input, &err))
        prediction_run(s, desk_of_rpc_call(call), &own.prediction);
    else
        rpc_fail(call, &err);
}

/* Lives in its call's memory. */
typedef struct {
    journal_batch batch;
    journal_record record;
    rpc_call *call;
    error rejection;
} delivery;

static void acknowledge(journal_batch *appended, const error *failure) {
    const delivery *d = (const delivery *)appended;
    if (appended->rejected > 0 || failure) {
        rpc_fail(d->call, appended->rejected > 0 ? &d->rejection : failure);
        return;
    }
    Clickd__V1__FeedbackResponse response = CLICKD__V1__FEEDBACK_RESPONSE__INIT;
    *(d->record.duplicate ? &response.duplicates : &response.accepted) =
        journal_record_items(&d->record);
    rpc_reply(d->call, &response.base);
}

/* The worker validates and moves on, and the journal's writer replies after its sync. A rejection
 * passes through the journal too, which keeps the count. */
static void handle_send_feedback(void *context, rpc_call *call, const ProtobufCMessage *request) {
    service *s = context;
    error err;
    arena *memory = rpc_call_memory(call);
    delivery *d = arena_allocate(memory, 1, sizeof *d, &err);
    if (!d) {
        rpc_fail(call, &err);
        return;
    }
    d->call = call;
    d->record = (journal_record){.kind = RECORD_PROTOBUF, .payload = rpc_call_bytes(call)};
    feedback_event event;
    bool valid =
        event_from_message((const Clickd__V1__Feedback *)request, memory, &event, &d->rejection) &&
        intake_validate(&s->served, desk_of_rpc_call(call), &event, &d->record, NULL,
                        &d->rejection);
    d->batch = (journal_batch){.records = &d->record,
                               .count = valid && journal_record_items(&d->record) > 0,
                               .rejected = !valid,
                               .done = acknowledge};
    if (!intake_submit(&s->fleet, &d->batch, &err))
        acknowledge(&d->batch, &err);
}

static void handle_describe(void *context, rpc_call *call, const ProtobufCMessage *message) {
    service *s = context;
    error err;
    if (!served_model_check_name(&s->served, ((const Clickd__V1__DescribeRequest *)message)->model,
                                 &err)) {
        rpc_fail(call, &err);
        return;
    }
    version *v = serving_acquire(&s->served);
    Clickd__V1__DescribeResponse response = CLICKD__V1__DESCRIBE_RESPONSE__INIT;
    response.version = v->record.name;
    response.settings_json = (char *)v->model->settings->json;
    response.negative_sample_rate = v->replica ? v->replica->description.negative_sample_rate
                                               : s->served.feedback->negative_sample_rate;
    rpc_reply(call, &response.base);
    serving_release(&s->served, v);
}

/* Probes and metadata, which come last, are not traffic. */
static void observe(void *context, size_t method, const error *failure, double seconds) {
    if (method <= CALL_INFER)
        service_count_call(context, method, failure, seconds);
}

rpc_server_options predictor_server_options(service *s) {
    static const rpc_method methods[] = {
        [CALL_PREDICT] = {&clickd__v1__predictor__descriptor, "Predict", handle_predict,
                          FOR_PREDICT, .is_shed = true},
        [CALL_FEEDBACK] = {&clickd__v1__predictor__descriptor, "SendFeedback", handle_send_feedback,
                           .tokens = FOR_FEEDBACK},
        [CALL_DESCRIBE] = {&clickd__v1__predictor__descriptor, "Describe", handle_describe,
                           .tokens = FOR_PREDICT | FOR_FEEDBACK},
        [CALL_INFER] = {KSERVE, "ModelInfer", handle_model_infer, FOR_PREDICT, .is_shed = true},
        {KSERVE, "ServerLive", .handle = handle_server_live},
        {KSERVE, "ServerReady", .handle = handle_server_ready},
        {KSERVE, "ModelReady", .handle = handle_model_ready},
        {KSERVE, "ServerMetadata", handle_server_metadata, .tokens = FOR_PREDICT},
        {KSERVE, "ModelMetadata", handle_model_metadata, .tokens = FOR_PREDICT},
    };
    return (rpc_server_options){.workers = s->served.context.workers,
                                .methods = methods,
                                .method_count = COUNT_OF(methods),
                                .observe = observe,
                                .context = s,
                                .tokens = s->process.access.tokens,
                                .tls = s->process.access.tls,
                                .longest_wait = (double)s->process.server->shed_after / 1000,
                                .connection_age = (double)s->process.server->connection_age / 1000};
}
