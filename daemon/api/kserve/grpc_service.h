/* The handlers of inference.GRPCInferenceService. Their context is the `service`. */
#pragma once

#include "daemon/net/grpc/server.h"

rpc_handler handle_server_live, handle_server_ready, handle_model_ready, handle_server_metadata,
    handle_model_metadata, handle_model_infer;
