/* grpc.reflection.v1, and v1alpha, which is the same on the wire. */
#pragma once

#include "daemon/net/grpc/routes.h"

extern const rpc_stream_method rpc_reflection;
