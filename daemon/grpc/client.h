/* A blocking gRPC client for unary calls. One thread at a time. */
#pragma once

#include "base/arena.h"

#include <protobuf-c/protobuf-c.h>

typedef struct rpc_client rpc_client;

/* "HOST:PORT" or "unix:PATH". Connects at the first call, and again after a loss. Uses no proxy. */
rpc_client *rpc_client_create(const char *address, error *err);
void rpc_client_destroy(rpc_client *client);

/* The response, in the arena, or NULL. A status from the server becomes the error kind that it came
 * from, with the server's message; no connection or no reply in time is ERROR_UNAVAILABLE.
 * A timeout of 0 waits for ever. */
ProtobufCMessage *rpc_client_call(rpc_client *client, const ProtobufCServiceDescriptor *service,
                                  const char *method, const ProtobufCMessage *request,
                                  double timeout_seconds, arena *memory, error *err);
