/* What becomes of a call that a worker has taken: it is refused, served, or made to wait. */
#pragma once

#include "daemon/net/grpc/call.h"

/* The route is NULL for the worker's unknown call. Takes over what arrived. */
void rpc_dispatch(rpc_worker *worker, const rpc_route *route, const rpc_arrival *arrival,
                  const grpc_metadata_array *headers);

/* Sheds what must go, and serves one call if any is left. */
void rpc_dispatch_backlog(rpc_worker *worker);
