/* Streaming calls, which only health and reflection have. All on the worker's thread. */
#pragma once

#include "daemon/net/grpc/worker.h"

/* Takes over the call. */
void rpc_stream_begin(rpc_worker *worker, const rpc_stream_method *method, grpc_call *call);

/* Ends each of the worker's streams with UNAVAILABLE, after whatever it is sending. */
void rpc_streams_conclude(rpc_worker *worker);
