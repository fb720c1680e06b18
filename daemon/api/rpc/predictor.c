/* The table of the gRPC port for ad servers, and its smallest call. */
#include "daemon/api/rpc/handlers.h"

#include "daemon/api/kserve/grpc_service.h"
#include "daemon/fleet/replica.h"
#include "protos/clickd/v1/predictor.pb-c.h"
#include "protos/inference/inference.pb-c.h"

#define KSERVE (&inference__grpcinference_service__descriptor)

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
