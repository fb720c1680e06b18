/* The handlers of our two gRPC services. Their context is the `service`. */
#pragma once

#include "daemon/api/service.h"
#include "daemon/net/grpc/server.h"

/* The options for serving clickd.v1.Predictor and clickd.v1.Admin, less the address. */
rpc_server_options predictor_server_options(service *s);
rpc_server_options admin_server_options(service *s);

rpc_handler handle_predict, handle_send_feedback;
