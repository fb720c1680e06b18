/* grpc.health.v1. The empty name and each served service are SERVING until the server stops. */
#pragma once

#include "daemon/net/grpc/routes.h"

/* Its context is the rpc_catalog. */
rpc_handler rpc_health_check;

extern const rpc_stream_method rpc_health_watch;
