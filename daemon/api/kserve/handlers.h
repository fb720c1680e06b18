/* The Open Inference Protocol: inference.GRPCInferenceService, and over HTTP the paths under /v2.
 * The handlers' context is the `service`. */
#pragma once

#include "daemon/api/service.h"

rpc_handler handle_server_live, handle_server_ready, handle_model_ready, handle_server_metadata,
    handle_model_metadata, handle_model_infer;

extern const http_route kserve_routes[];
