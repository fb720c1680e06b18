#include "daemon/net/grpc/worker.h"

#include "base/clock.h"
#include "base/memory.h"
#include "protos/message.h"

enum {
    /* For unpacking, and as much again for the handler. A token takes up to 100 bytes, so this
     * admits the largest message of 8-byte tokens; one of empty columns would take a gigabyte. */
    MEMORY_LIMIT = 16 * RPC_LARGEST_MESSAGE,
    /* Ended calls are kept with their arenas, within these sizes. */
    LARGEST_SPARE_CALL = 4 << 20,
    SPARE_BYTES_PER_WORKER = 16 << 20,
    SMALLEST_SPARE_CALL = 16 << 10,
};

struct rpc_call {
    rpc_event ended;
    rpc_worker *worker;
    const rpc_route *route;
    grpc_call *core;
    grpc_byte_buffer *request, *response;
    span bytes;
    double start, deadline;
    int cancelled;
    arena memory;
    size_t peak_bytes; /* of the arena, over all of this object's calls */
    rpc_call *next_spare;
};

static void free_call(rpc_call *call) {
    arena_free(&call->memory);
    free(call);
}

static void keep_or_free(rpc_call *call) {
    rpc_worker *worker = call->worker;
    call->peak_bytes = size_max(call->peak_bytes, call->memory.used);
    if (call->peak_bytes > LARGEST_SPARE_CALL ||
        worker->spare_bytes + call->peak_bytes > SPARE_BYTES_PER_WORKER) {
        free_call(call);
        return;
    }
    arena_reset(&call->memory);
    call->next_spare = worker->spare_calls;
    worker->spare_calls = call;
    worker->spare_bytes += call->peak_bytes;
}

static void on_ended(void *owner, bool ok) {
    (void)ok; /* a client that left needs nothing more */
    rpc_call *call = owner;
    grpc_byte_buffer_destroy(call->request);
    grpc_byte_buffer_destroy(call->response);
    grpc_call_unref(call->core);
    call->worker->open_calls--;
    keep_or_free(call);
}

/* The spare that was used last, whose arena is likeliest to be in the processor's cache. */
static rpc_call *take_spare(rpc_worker *worker) {
    rpc_call *call = worker->spare_calls;
    if (call) {
        worker->spare_calls = call->next_spare;
        worker->spare_bytes -= call->peak_bytes;
    }
    return call;
}

void rpc_calls_free_spares(rpc_worker *worker) {
    while (worker->spare_calls)
        free_call(take_spare(worker));
}

void rpc_call_drop(grpc_call *call) {
    grpc_call_cancel_with_status(call, GRPC_STATUS_RESOURCE_EXHAUSTED, "out of memory", NULL);
    grpc_call_unref(call);
}

static void observe(const rpc_worker *worker, const rpc_route *route, const error *failure,
                    double start) {
    if (route && route->observe)
        route->observe(route->context, (size_t)(route - worker->routes->items), failure,
                       clock_seconds() - start);
}

/* NULL, with the call dropped, if memory is out. */
static rpc_call *open_call(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival) {
    error err;
    rpc_call *call =
        worker->spare_calls ? take_spare(worker) : memory_zeroed(1, sizeof *call, &err);
    if (!call) {
        observe(worker, route, &err, clock_seconds());
        grpc_byte_buffer_destroy(arrival->request);
        rpc_call_drop(arrival->call);
        return NULL;
    }
    *call = (rpc_call){
        .ended = {on_ended, call},
        .worker = worker,
        .route = route,
        .core = arrival->call,
        .request = arrival->request,
        .start = arrival->at,
        .deadline = arrival->deadline,
        .memory = call->memory,
        .peak_bytes = size_max(call->peak_bytes, SMALLEST_SPARE_CALL),
    };
    call->memory.limit = MEMORY_LIMIT;
    worker->open_calls++;
    return call;
}

/* From here on the worker may reuse the call at any moment. */
static void end_call(rpc_call *call, grpc_status_code status, const error *failure) {
    rpc_worker *worker = call->worker;
    observe(worker, call->route, failure, call->start);
    core_output output = {
        .opens = true,
        .message = call->response,
        .closes = true,
        .status = status,
        .reason = failure ? failure->message : NULL,
        .cancelled = &call->cancelled,
    };
    atomic_fetch_add(&worker->senders, 1);
    core_send(call->core, &output, &call->ended);
    atomic_fetch_sub(&worker->senders, 1);
}

/* Under overload, work for clients that have given up would make the others late too. */
static bool check_deadline(double deadline, error *err) {
    return clock_seconds() < deadline ||
           fail(err, ERROR_UNAVAILABLE, "the deadline passed before a worker was free");
}

static const ProtobufCMessage *decode(rpc_call *call, error *err) {
    if (!call->request) {
        error_set(err, ERROR_INVALID, "the call has no request of at most %d bytes",
                  RPC_LARGEST_MESSAGE);
        return NULL;
    }
    if (!core_view(call->request, &call->memory, &call->bytes, err))
        return NULL;
    return message_unpack(call->route->request_type, call->bytes, &call->memory, err);
}

void rpc_call_begin(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival) {
    rpc_call *call = open_call(worker, route, arrival);
    if (!call)
        return;
    error err;
    const ProtobufCMessage *request =
        check_deadline(arrival->deadline, &err) ? decode(call, &err) : NULL;
    if (!request) {
        rpc_fail(call, &err);
        return;
    }
    call->memory.limit = call->memory.used + MEMORY_LIMIT;
    route->handle(route->context, call, request);
}

void rpc_call_refuse(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival,
                     grpc_status_code status, const error *reason) {
    rpc_call *call = open_call(worker, route, arrival);
    if (call)
        end_call(call, status, reason);
}

unsigned rpc_call_worker(const rpc_call *call) {
    return call->worker->index;
}

double rpc_call_deadline(const rpc_call *call) {
    return call->deadline;
}

span rpc_call_bytes(const rpc_call *call) {
    return call->bytes;
}

arena *rpc_call_memory(rpc_call *call) {
    return &call->memory;
}

void rpc_reply(rpc_call *call, const ProtobufCMessage *response) {
    error err;
    call->response = core_pack(response, &err);
    if (call->response)
        end_call(call, GRPC_STATUS_OK, NULL);
    else
        rpc_fail(call, &err);
}

void rpc_fail(rpc_call *call, const error *failure) {
    end_call(call, core_status_of(failure->kind), failure);
}
