/* The handlers of our two gRPC services. Their context is the `service`. */
#pragma once

#include "daemon/api/service.h"
#include "daemon/net/grpc/server.h"

/* The options for serving clickd.v1.Predictor and clickd.v1.Admin, less the address. */
rpc_server_options predictor_server_options(service *s);
rpc_server_options admin_server_options(service *s);

static inline unsigned lane_of_call(const rpc_call *call) {
    return LANE_FIRST_WORKER + rpc_call_worker(call);
}

rpc_handler handle_predict, handle_send_feedback;
