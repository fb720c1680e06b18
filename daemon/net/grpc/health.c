#include "daemon/net/grpc/routes.h"

#include "protos/grpc/health/v1/health.pb-c.h"

typedef Grpc__Health__V1__HealthCheckRequest health_request;
typedef Grpc__Health__V1__HealthCheckResponse health_response;
#define STATUS(name) GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__##name

static const char *service_of(const ProtobufCMessage *request) {
    return ((const health_request *)request)->service;
}

static health_response health_of(const rpc_catalog *catalog, const char *service) {
    health_response response = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
    if (*service && !rpc_catalog_has(catalog, service))
        response.status = STATUS(SERVICE_UNKNOWN);
    else
        response.status = atomic_load(&catalog->stopping) ? STATUS(NOT_SERVING) : STATUS(SERVING);
    return response;
}

void rpc_health_check(void *context, rpc_call *call, const ProtobufCMessage *request) {
    health_response response = health_of(context, service_of(request));
    if (response.status != STATUS(SERVICE_UNKNOWN)) {
        rpc_reply(call, &response.base);
        return;
    }
    error err;
    error_set(&err, ERROR_NOT_FOUND, "no service is named \"%s\"",
              span_printable(span_of(service_of(request))).text);
    rpc_fail(call, &err);
}

static const ProtobufCMessage *answer_watch(const rpc_catalog *catalog,
                                            const ProtobufCMessage *request, arena *memory,
                                            error *err) {
    health_response *response = arena_allocate(memory, 1, sizeof *response, err);
    if (!response)
        return NULL;
    *response = health_of(catalog, service_of(request));
    return &response->base;
}

const rpc_stream_method rpc_health_watch = {
    .request_type = &grpc__health__v1__health_check_request__descriptor,
    .answer = answer_watch,
    .watches = true,
};
