/* A blocking gRPC client for unary calls. One thread at a time. */
#pragma once

#include "base/arena.h"
#include "daemon/net/tls.h"
#include "daemon/net/token.h"

#include <protobuf-c/protobuf-c.h>

typedef struct rpc_client rpc_client;

/* "HOST:PORT" or "unix:PATH". Connects at the first call, and again after a loss. Uses no proxy. */
rpc_client *rpc_client_create(const char *address, error *err);
void rpc_client_destroy(rpc_client *client);

/* Sends the token, which is copied, with each call. */
void rpc_client_use_token(rpc_client *client, const rpc_token *token);

/* Before the first call. Borrows it; NULL is none. */
void rpc_client_use_tls(rpc_client *client, const rpc_tls *tls);

/* Before the first call. Gives up on a server that does not connect within seconds, or that stops
 * answering pings, so that a call needs no timeout however long its handler takes. */
void rpc_client_check_liveness(rpc_client *client);

/* The response, in the arena, or NULL. A status from the server becomes the error kind that it came
 * from, with the server's message; no connection or no reply in time is ERROR_UNAVAILABLE.
 * A timeout of 0 waits for ever. */
ProtobufCMessage *rpc_client_call(rpc_client *client, const ProtobufCServiceDescriptor *service,
                                  const char *method, const ProtobufCMessage *request,
                                  double timeout_seconds, arena *memory, error *err);

typedef enum {
    RPC_ANSWERED,        /* with a response, or with a handler's failure */
    RPC_NOT_CONNECTED,   /* nothing was sent */
    RPC_CUT_OFF,         /* the server may or may not have acted */
    RPC_UNAUTHENTICATED, /* it wants a token, or another one */
    RPC_UNIMPLEMENTED,   /* it has no such method */
} rpc_outcome;

/* How the last call ended, for a caller that can advise its user. */
rpc_outcome rpc_client_outcome(const rpc_client *client);
