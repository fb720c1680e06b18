/* A gRPC server for unary calls, on the gRPC C core. It knows protobuf but none of our services,
 * and adds grpc.health.v1 and reflection by itself. Each worker has its own completion queue, and
 * runs a call's handler on its own thread. */
#pragma once

#include "base/arena.h"
#include "daemon/net/tls.h"
#include "daemon/net/token.h"

#include <protobuf-c/protobuf-c.h>

enum { RPC_LARGEST_MESSAGE = 16 << 20 };

typedef struct rpc_server rpc_server;
typedef struct rpc_call rpc_call;

/* Must end the call exactly once with rpc_reply or rpc_fail: at once, or later from any thread.
 * The request, like all else of the call, is valid until then, even if the client cancels. */
typedef void rpc_handler(void *context, rpc_call *call, const ProtobufCMessage *request);

typedef struct {
    const ProtobufCServiceDescriptor *service;
    const char *name; /* "Predict" */
    rpc_handler *handle;
    unsigned tokens; /* as token_ring_admits takes them */
    bool is_shed;    /* in overload, as backlog.h has it */
} rpc_method;

/* Told, from any thread, of each call to methods[method] as it ends, also of one whose request
 * could not be decoded. `failure` is NULL for a reply. */
typedef void rpc_observer(void *context, size_t method, const error *failure, double seconds);

typedef struct {
    const char *address; /* "HOST:PORT", where port 0 picks a free one, or "unix:PATH" */
    unsigned workers;
    const rpc_method *methods; /* borrowed */
    size_t method_count;
    rpc_observer *observe; /* may be NULL */
    void *context;
    /* Borrowed. Any call without it gets UNAUTHENTICATED, health and reflection too. May be NULL.
     */
    const rpc_token *token;
    token_ring tokens;                   /* for single methods */
    const rpc_tls *tls;                  /* NULL for none */
    double longest_wait, connection_age; /* seconds; 0 for no limit */
} rpc_server_options;

/* Serves at once. An address in use is an error. */
rpc_server *rpc_server_start(const rpc_server_options *options, error *err);

int rpc_server_port(const rpc_server *server);

/* Reports NOT_SERVING, takes no new calls, and gives those in flight `grace_seconds` before it cuts
 * their clients off. Returns, with the server freed, once every handler has ended its call. */
void rpc_server_stop(rpc_server *server, double grace_seconds);

/* The worker that runs the handler, from 0. */
unsigned rpc_call_worker(const rpc_call *call);

/* By clock_seconds; infinite if the client has set none. */
double rpc_call_deadline(const rpc_call *call);

/* The request as it was received. */
span rpc_call_bytes(const rpc_call *call);

/* Memory that lives as long as the call. */
arena *rpc_call_memory(rpc_call *call);

/* Both copy what they are given, and never block. The error's kind picks the status code. */
void rpc_reply(rpc_call *call, const ProtobufCMessage *response);
void rpc_fail(rpc_call *call, const error *failure);
