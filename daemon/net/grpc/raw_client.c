#include "daemon/net/grpc/raw_client.h"

#include "base/memory.h"
#include "daemon/net/grpc/address.h"
#include "daemon/net/grpc/core.h"

struct rpc_raw_client {
    grpc_completion_queue *queue;
    grpc_channel *channel;
    void *method;
    double timeout_seconds;
};

typedef struct {
    core_exchange exchange;
    uint64_t number;
} raw_call;

static bool await_connection(rpc_raw_client *client) {
    gpr_timespec deadline = core_deadline_in(client->timeout_seconds);
    for (;;) {
        grpc_connectivity_state state = grpc_channel_check_connectivity_state(client->channel, 1);
        if (state == GRPC_CHANNEL_READY)
            return true;
        grpc_channel_watch_connectivity_state(client->channel, state, deadline, client->queue,
                                              client);
        if (!grpc_completion_queue_next(client->queue, core_never(), NULL).success)
            return false;
    }
}

static grpc_channel *open_channel(const rpc_address *address) {
    /* The core's retries are off, since they would hide failures. */
    grpc_arg settings[] = {
        core_setting(GRPC_ARG_ENABLE_RETRIES, 0),
        core_setting(GRPC_ARG_ENABLE_HTTP_PROXY, 0),
        core_setting(GRPC_ARG_ENABLE_CHANNELZ, 0),
    };
    return core_open_channel(address->uri, NULL, settings, COUNT_OF(settings));
}

rpc_raw_client *rpc_raw_client_create(const char *address, const char *path, double timeout_seconds,
                                      error *err) {
    rpc_address parsed;
    rpc_raw_client *client =
        rpc_address_parse(address, &parsed, err) ? memory_zeroed(1, sizeof *client, err) : NULL;
    if (!client)
        return NULL;
    grpc_init();
    client->timeout_seconds = timeout_seconds;
    client->queue = grpc_completion_queue_create_for_next(NULL);
    client->channel = open_channel(&parsed);
    client->method = grpc_channel_register_call(client->channel, path, NULL, NULL);
    if (await_connection(client))
        return client;
    error_set(err, ERROR_UNAVAILABLE, "cannot connect to %s in %g s", address, timeout_seconds);
    rpc_raw_client_destroy(client);
    return NULL;
}

void rpc_raw_client_destroy(rpc_raw_client *client) {
    if (!client)
        return;
    grpc_channel_destroy(client->channel);
    core_queue_destroy(client->queue);
    grpc_shutdown_blocking();
    free(client);
}

bool rpc_raw_client_send(rpc_raw_client *client, span request, uint64_t number, error *err) {
    raw_call *call = memory_zeroed(1, sizeof *call, err);
    if (!call)
        return false;
    grpc_slice bytes = grpc_slice_from_static_buffer(request.data, request.size);
    call->number = number;
    call->exchange.request = grpc_raw_byte_buffer_create(&bytes, 1);
    call->exchange.call = grpc_channel_create_registered_call(
        client->channel, NULL, GRPC_PROPAGATE_DEFAULTS, client->queue, client->method,
        core_deadline_in(client->timeout_seconds), NULL);
    core_exchange_start(&call->exchange, NULL, call);
    return true;
}

void rpc_raw_client_finish(rpc_raw_client *client) {
    grpc_completion_queue_shutdown(client->queue);
}

static const char *failure_of(const core_exchange *x) {
    static const char *const names[] = {
        "NO_RESPONSE",         "CANCELLED",         "UNKNOWN",
        "INVALID_ARGUMENT",    "DEADLINE_EXCEEDED", "NOT_FOUND",
        "ALREADY_EXISTS",      "PERMISSION_DENIED", "RESOURCE_EXHAUSTED",
        "FAILED_PRECONDITION", "ABORTED",           "OUT_OF_RANGE",
        "UNIMPLEMENTED",       "INTERNAL",          "UNAVAILABLE",
        "DATA_LOSS",           "UNAUTHENTICATED",
    };
    if (x->status == GRPC_STATUS_OK && x->response)
        return NULL;
    return names[(size_t)x->status < COUNT_OF(names) ? x->status : GRPC_STATUS_UNKNOWN];
}

bool rpc_raw_client_receive(rpc_raw_client *client, rpc_ending *ending) {
    grpc_event event = grpc_completion_queue_next(client->queue, core_never(), NULL);
    if (event.type != GRPC_OP_COMPLETE)
        return false;
    raw_call *call = event.tag;
    *ending = (rpc_ending){call->number, failure_of(&call->exchange)};
    core_exchange_release(&call->exchange);
    free(call);
    return true;
}
