#include "daemon/grpc/dispatch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/grpc/stream.h"

typedef struct {
    waiting_call waiting;
    const rpc_route *route;
    rpc_arrival arrival;
} postponed_call;

static bool check_tokens(const rpc_routes *routes, const rpc_route *route,
                         const grpc_metadata_array *headers, error *err) {
    span header = {0};
    for (size_t i = headers->count; i-- > 0;)
        if (span_is(core_span(&headers->metadata[i].key), RPC_TOKEN_HEADER))
            header = core_span(&headers->metadata[i].value);
    return token_ring_admits(&(token_ring){{routes->token}}, 1, header, err) &&
           token_ring_admits(&routes->tokens, route ? route->tokens : 0, header, err);
}

static void shed_what_must_go(rpc_worker *worker) {
    for (waiting_call *next; (next = backlog_take_shed(&worker->backlog, clock_seconds()));
         free(next)) {
        const postponed_call *call = (const postponed_call *)next;
        rpc_call_refuse(worker, call->route, &call->arrival, GRPC_STATUS_RESOURCE_EXHAUSTED,
                        &overloaded);
    }
}

static void postpone(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival) {
    error err;
    postponed_call *call = memory_zeroed(1, sizeof *call, &err);
    if (!call) {
        rpc_call_begin(worker, route, arrival);
        return;
    }
    size_t bytes = arrival->request ? grpc_byte_buffer_length(arrival->request) : 0;
    *call = (postponed_call){{.arrived = arrival->at, arrival->deadline, bytes}, route, *arrival};
    backlog_add(&worker->backlog, &call->waiting);
    shed_what_must_go(worker);
}

void rpc_dispatch(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival,
                  const grpc_metadata_array *headers) {
    error err;
    if (!check_tokens(worker->routes, route, headers, &err)) {
        rpc_call_refuse(worker, NULL, arrival, GRPC_STATUS_UNAUTHENTICATED, &err);
    } else if (!route) {
        error_set(&err, ERROR_FAILED, "the method %s is not served here",
                  span_printable(core_span(&worker->unknown_call.method)).text);
        rpc_call_refuse(worker, NULL, arrival, GRPC_STATUS_UNIMPLEMENTED, &err);
    } else if (route->stream) {
        rpc_stream_begin(worker, route->stream, arrival->call);
    } else if (route->is_shed && worker->collects) {
        postpone(worker, route, arrival);
    } else {
        rpc_call_begin(worker, route, arrival);
    }
    if (!route)
        grpc_call_details_destroy(&worker->unknown_call);
}

void rpc_dispatch_backlog(rpc_worker *worker) {
    shed_what_must_go(worker);
    postponed_call *call = (postponed_call *)backlog_take_next(&worker->backlog, clock_seconds());
    if (call)
        rpc_call_begin(worker, call->route, &call->arrival);
    free(call);
}
