#include "daemon/net/grpc/client.h"

#include "base/memory.h"
#include "daemon/net/grpc/address.h"
#include "daemon/net/grpc/core.h"
#include "daemon/net/grpc/server.h"

#include <stdio.h>

/* For rpc_client_check_liveness. A call tries to connect twice. */
enum { CONNECT_MS = 4000, LOOK_UP_MS = 10000, PING_EVERY_MS = 10000, PING_ANSWER_MS = 20000 };

struct rpc_client {
    rpc_address address;
    grpc_completion_queue *queue;
    grpc_channel *channel; /* NULL until a call needs it */
    char authorization[sizeof RPC_TOKEN_SCHEME + RPC_LONGEST_TOKEN]; /* empty for none */
    const rpc_tls *tls;
    bool checks_liveness;
    rpc_outcome outcome;
    char name[]; /* the address as it was written */
};

rpc_client *rpc_client_create(const char *address, error *err) {
    rpc_address parsed;
    if (!rpc_address_parse(address, &parsed, err))
        return NULL;
    size_t name_size = strlen(address) + 1;
    rpc_client *client = memory_zeroed(1, sizeof *client + name_size, err);
    if (!client)
        return NULL;
    client->address = parsed;
    memcpy(client->name, address, name_size);
    grpc_init();
    client->queue = grpc_completion_queue_create_for_next(NULL);
    return client;
}

void rpc_client_use_token(rpc_client *client, const rpc_token *token) {
    snprintf(client->authorization, sizeof client->authorization, RPC_TOKEN_SCHEME "%s",
             token->text);
}

void rpc_client_use_tls(rpc_client *client, const rpc_tls *tls) {
    client->tls = tls;
}

void rpc_client_check_liveness(rpc_client *client) {
    client->checks_liveness = true;
}

rpc_outcome rpc_client_outcome(const rpc_client *client) {
    return client->outcome;
}

static void disconnect(rpc_client *client) {
    if (client->channel)
        grpc_channel_destroy(client->channel);
    client->channel = NULL;
}

void rpc_client_destroy(rpc_client *client) {
    if (!client)
        return;
    disconnect(client);
    core_queue_destroy(client->queue);
    grpc_shutdown();
    free(client);
}

static grpc_channel *open_channel(const rpc_client *client) {
    enum { FOR_EVERY_CLIENT = 4 };
    grpc_arg settings[] = {
        core_setting(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, RPC_LARGEST_MESSAGE),
        core_setting(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1),
        core_setting(GRPC_ARG_ENABLE_HTTP_PROXY, 0),
        core_setting(GRPC_ARG_ENABLE_CHANNELZ, 0),
        /* Despite its name, this is how long a connection may take. */
        core_setting(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, CONNECT_MS),
        core_setting(GRPC_ARG_DNS_ARES_QUERY_TIMEOUT_MS, LOOK_UP_MS),
        core_setting(GRPC_ARG_KEEPALIVE_TIME_MS, PING_EVERY_MS),
        core_setting(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, PING_ANSWER_MS),
        core_setting(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0),
    };
    return core_open_channel(client->address.uri, client->tls, settings,
                             client->checks_liveness ? COUNT_OF(settings) : FOR_EVERY_CLIENT);
}

/* False if the server cannot be reached. A deadline that passes is left for the call to report. */
static bool connect_channel(rpc_client *client, gpr_timespec deadline) {
    /* Nobody reads the socket between calls, so look now for a server that has hung up. */
    if (client->channel)
        grpc_completion_queue_next(client->queue, gpr_inf_past(GPR_CLOCK_MONOTONIC), NULL);
    else
        client->channel = open_channel(client);
    for (;;) {
        grpc_connectivity_state state = grpc_channel_check_connectivity_state(client->channel, 1);
        if (state != GRPC_CHANNEL_IDLE && state != GRPC_CHANNEL_CONNECTING)
            return state == GRPC_CHANNEL_READY;
        grpc_channel_watch_connectivity_state(client->channel, state, deadline, client->queue,
                                              client);
        if (!grpc_completion_queue_next(client->queue, core_never(), NULL).success)
            return true;
    }
}

/* When threads connect at once, core 1.51 can report a stray errno for a sound connection. */
static bool connect_twice(rpc_client *client, gpr_timespec deadline) {
    if (connect_channel(client, deadline))
        return true;
    disconnect(client);
    return connect_channel(client, deadline);
}

/* Takes over the request. */
static void run_exchange(rpc_client *client, const char *path, grpc_byte_buffer *request,
                         gpr_timespec deadline, core_exchange *x) {
    *x = (core_exchange){.request = request};
    grpc_slice method = grpc_slice_from_copied_string(path);
    x->call = grpc_channel_create_call(client->channel, NULL, GRPC_PROPAGATE_DEFAULTS,
                                       client->queue, method, NULL, deadline, NULL);
    grpc_slice_unref(method);
    grpc_metadata header = {.key = grpc_slice_from_static_string(RPC_TOKEN_HEADER),
                            .value = grpc_slice_from_static_string(client->authorization)};
    core_exchange_start(x, client->authorization[0] ? &header : NULL, x);
    grpc_completion_queue_next(client->queue, core_never(), NULL);
}

static bool failed_in_server(const core_exchange *x) {
    for (size_t i = 0; i < x->trailers.count; i++)
        if (span_is(core_span(&x->trailers.metadata[i].key), CORE_FAILURE_TRAILER))
            return true;
    return false;
}

static rpc_outcome outcome_of(const core_exchange *x) {
    if (x->status == GRPC_STATUS_UNAUTHENTICATED)
        return RPC_UNAUTHENTICATED;
    if (x->status == GRPC_STATUS_UNIMPLEMENTED)
        return RPC_UNIMPLEMENTED;
    return x->status == GRPC_STATUS_OK || failed_in_server(x) ? RPC_ANSWERED : RPC_CUT_OFF;
}

/* The core wraps a cause in layers: "failed to connect to all addresses; ...: CAUSE". */
static const char *innermost_cause(const char *reason) {
    for (const char *colon; (colon = strstr(reason, ": "));)
        reason = colon + 2;
    return reason;
}

static void explain_failure(rpc_client *client, const core_exchange *x, error *err) {
    span reason = core_span(&x->reason);
    error_set(err, core_kind_of(x->status), "%.*s", (int)reason.size, reason.data);
    if (failed_in_server(x))
        return;
    error_set(err, err->kind, "no reply from %s: %s", client->name, innermost_cause(err->message));
    if (client->outcome == RPC_NOT_CONNECTED)
        error_append(err, " (if a daemon listens there%s)",
                     client->tls ? ", do its certificate and ours fit?"
                                 : " with TLS, give --tls-ca");
    /* A new channel connects at once, where this one would back off for ever longer. */
    disconnect(client);
}

static ProtobufCMessage *take_response(rpc_client *client, const core_exchange *x,
                                       const ProtobufCMessageDescriptor *type, arena *memory,
                                       error *err) {
    if (x->status != GRPC_STATUS_OK)
        explain_failure(client, x, err);
    else if (!x->response)
        error_set(err, ERROR_FAILED, "%s ended the call without a response", client->name);
    else
        return core_unpack(type, x->response, memory, err);
    return NULL;
}

ProtobufCMessage *rpc_client_call(rpc_client *client, const ProtobufCServiceDescriptor *service,
                                  const char *method, const ProtobufCMessage *request,
                                  double timeout_seconds, arena *memory, error *err) {
    const char *path;
    const ProtobufCMethodDescriptor *found = core_find_method(service, method, memory, &path, err);
    grpc_byte_buffer *packed = found ? core_pack(request, err) : NULL;
    if (!packed)
        return NULL;
    gpr_timespec deadline = timeout_seconds == 0 ? core_never() : core_deadline_in(timeout_seconds);
    bool is_connected = connect_twice(client, deadline);
    /* Only a call learns why a channel has failed. No server has this method, so none can act. */
    core_exchange x;
    run_exchange(client, is_connected ? path : "/clickd/None", packed, deadline, &x);
    client->outcome = is_connected ? outcome_of(&x) : RPC_NOT_CONNECTED;
    ProtobufCMessage *response = take_response(client, &x, found->output, memory, err);
    core_exchange_release(&x);
    return response;
}
