#include "daemon/net/grpc/worker.h"

#include "base/clock.h"
#include "base/memory.h"

#include <assert.h>

typedef struct {
    waiting_call waiting;
    const rpc_route *route;
    rpc_arrival arrival;
} postponed_call;

/* A call whose token has passed, and whose message is on its way. */
typedef struct {
    rpc_event received;
    rpc_worker *worker;
    const rpc_route *route;
    rpc_arrival arrival;
} awaited_call;

static span authorization_in(const grpc_metadata_array *headers) {
    for (size_t i = 0; i < headers->count; i++)
        if (span_is(core_span(&headers->metadata[i].key), RPC_TOKEN_HEADER))
            return core_span(&headers->metadata[i].value);
    return (span){0};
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
    *call = (postponed_call){{.times = {arrival->at, arrival->deadline}, bytes}, route, *arrival};
    backlog_add(&worker->backlog, &call->waiting);
    shed_what_must_go(worker);
}

static void serve_or_postpone(rpc_worker *worker, const rpc_route *route,
                              const rpc_arrival *arrival) {
    if (route->is_shed && worker->collects)
        postpone(worker, route, arrival);
    else
        rpc_call_begin(worker, route, arrival);
}

static void on_message(void *owner, bool ok) {
    assert(((awaited_call *)owner)->worker->open_calls > 0);
    (void)ok; /* without a message, the call is refused for that */
    awaited_call *call = owner;
    rpc_worker *worker = call->worker;
    worker->open_calls--;
    call->arrival.at = clock_seconds();
    serve_or_postpone(worker, call->route, &call->arrival);
    free(call);
    rpc_worker_post_parked(worker);
}

static void await_message(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival) {
    error err;
    awaited_call *call = memory_zeroed(1, sizeof *call, &err);
    if (!call) {
        rpc_call_drop(arrival->call);
        return;
    }
    *call = (awaited_call){{on_message, call}, worker, route, *arrival};
    worker->open_calls++;
    grpc_op receive = {.op = GRPC_OP_RECV_MESSAGE,
                       .data.recv_message.recv_message = &call->arrival.request};
    core_require(grpc_call_start_batch(arrival->call, &receive, 1, &call->received, NULL));
}

void rpc_dispatch(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival,
                  const grpc_metadata_array *headers) {
    error err;
    if (!rpc_routes_admit(worker->routes, route, authorization_in(headers), &err)) {
        rpc_call_refuse(worker, NULL, arrival, GRPC_STATUS_UNAUTHENTICATED, &err);
    } else if (!route) {
        error_set(&err, ERROR_FAILED, "the method %s is not served here",
                  span_printable(core_span(&worker->unknown_call.method)).text);
        rpc_call_refuse(worker, NULL, arrival, GRPC_STATUS_UNIMPLEMENTED, &err);
    } else if (route->stream) {
        rpc_stream_begin(worker, route->stream, arrival->call);
    } else if (route->needs_token) {
        await_message(worker, route, arrival);
    } else {
        serve_or_postpone(worker, route, arrival);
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
