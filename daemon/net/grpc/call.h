/* Unary calls, as their worker sees them. Handlers see them through server.h. */
#pragma once

#include "daemon/net/grpc/worker.h"

typedef struct {
    grpc_call *call;
    grpc_byte_buffer *request; /* NULL if the client sent none */
    double at, deadline;       /* by clock_seconds */
} rpc_arrival;

/* Decodes the request and runs the handler. Takes over what arrived. */
void rpc_call_begin(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival);

/* Answers with the status, and runs no handler. With a route, that is observed. Takes over what
 * arrived. */
void rpc_call_refuse(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival,
                     grpc_status_code status, const error *reason);

/* Releases a call that there is no memory to answer. */
void rpc_call_drop(grpc_call *call);

void rpc_calls_free_spares(rpc_worker *worker);
