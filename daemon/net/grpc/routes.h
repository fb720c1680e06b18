/* What a server answers: the caller's methods, health and reflection. Fixed once it starts. */
#pragma once

#include "daemon/net/grpc/core.h"
#include "daemon/net/grpc/server.h"

#include <stdatomic.h>

/* What health and reflection tell of a server. */
typedef struct {
    const char **services; /* full names, each once */
    size_t service_count;
    atomic_bool stopping;
} rpc_catalog;

bool rpc_catalog_has(const rpc_catalog *catalog, const char *service);

/* A streaming method that answers each request with one response. */
typedef struct {
    const ProtobufCMessageDescriptor *request_type;
    /* The response, in the arena. NULL ends the stream with the error. */
    const ProtobufCMessage *(*answer)(const rpc_catalog *catalog, const ProtobufCMessage *request,
                                      arena *memory, error *err);
    /* Takes one request only, stays open, and answers it once more when the server stops. */
    bool watches;
} rpc_stream_method;

typedef struct {
    void *registration;
    const rpc_stream_method *stream; /* NULL for a unary method, which has the rest */
    const ProtobufCMessageDescriptor *request_type;
    rpc_handler *handle;
    void *context;
    rpc_observer *observe; /* may be NULL */
    unsigned tokens;
    bool is_shed;
    bool needs_token; /* so its message is asked for only once the token has passed */
} rpc_route;

typedef struct {
    rpc_route *items; /* the caller's methods first, in their order */
    size_t count, caller_count;
    rpc_catalog catalog;
    const rpc_token *token; /* that every call must carry; NULL for none */
    token_ring tokens;
    double longest_wait;
} rpc_routes;

/* Whether a call to the route, which is NULL for an unknown method, passes with this header. */
bool rpc_routes_admit(const rpc_routes *routes, const rpc_route *route, span authorization,
                      error *err);

/* Whether the core reads the route's message before it shows us the call. */
static inline bool rpc_route_is_read_ahead(const rpc_route *route) {
    return !route->stream && !route->needs_token;
}

/* Registers each route with a server that has not started. `routes` starts as zeros and may not
 * move; its arrays live in the arena. */
bool rpc_routes_register(rpc_routes *routes, grpc_server *server, const rpc_server_options *options,
                         arena *memory, error *err);

/* grpc.health.v1. The empty name and each served service are SERVING until the server stops. The
 * handler's context is the rpc_catalog. */
rpc_handler rpc_health_check;
extern const rpc_stream_method rpc_health_watch;

/* grpc.reflection.v1, and v1alpha, which is the same on the wire. */
extern const rpc_stream_method rpc_reflection;
