#include "daemon/net/grpc/routes.h"

#include "base/memory.h"
#include "protos/grpc/health/v1/health.pb-c.h"
#include "protos/grpc/reflection/v1/reflection.pb-c.h"
#include "protos/grpc/reflection/v1alpha/reflection.pb-c.h"

#include <math.h>

static const struct {
    rpc_method method;
    const rpc_stream_method *stream;
} STANDARD[] = {
    {{&grpc__health__v1__health__descriptor, "Check", .handle = rpc_health_check}, NULL},
    {{&grpc__health__v1__health__descriptor, "Watch", .handle = NULL}, &rpc_health_watch},
    {{&grpc__reflection__v1__server_reflection__descriptor, "ServerReflectionInfo", .handle = NULL},
     &rpc_reflection},
    {{&grpc__reflection__v1alpha__server_reflection__descriptor, "ServerReflectionInfo",
      .handle = NULL},
     &rpc_reflection},
};

static void note_service(rpc_catalog *catalog, const char *name) {
    if (!rpc_catalog_has(catalog, name))
        catalog->services[catalog->service_count++] = name;
}

static bool add_route(rpc_routes *routes, grpc_server *server, const rpc_method *method,
                      rpc_route route, arena *memory, error *err) {
    const char *path;
    const ProtobufCMethodDescriptor *found =
        core_find_method(method->service, method->name, memory, &path, err);
    if (!found)
        return false;
    route.request_type = found->input;
    route.handle = method->handle;
    route.tokens = method->tokens;
    route.is_shed = method->is_shed;
    route.needs_token = !rpc_routes_admit(routes, &route, (span){0}, &(error){0});
    route.registration = grpc_server_register_method(server, path, NULL,
                                                     rpc_route_is_read_ahead(&route)
                                                         ? GRPC_SRM_PAYLOAD_READ_INITIAL_BYTE_BUFFER
                                                         : GRPC_SRM_PAYLOAD_NONE,
                                                     0);
    if (!route.registration)
        return fail(err, ERROR_USAGE, "the method %s is served twice", path);
    routes->items[routes->count++] = route;
    note_service(&routes->catalog, method->service->name);
    return true;
}

bool rpc_catalog_has(const rpc_catalog *catalog, const char *service) {
    for (size_t i = 0; i < catalog->service_count; i++)
        if (strcmp(catalog->services[i], service) == 0)
            return true;
    return false;
}

bool rpc_routes_admit(const rpc_routes *routes, const rpc_route *route, span authorization,
                      error *err) {
    return token_ring_admits(&(token_ring){{routes->token}}, 1, authorization, err) &&
           token_ring_admits(&routes->tokens, route ? route->tokens : 0, authorization, err);
}

bool rpc_routes_register(rpc_routes *routes, grpc_server *server, const rpc_server_options *options,
                         arena *memory, error *err) {
    size_t count = options->method_count + COUNT_OF(STANDARD);
    routes->caller_count = options->method_count;
    routes->token = options->token;
    routes->tokens = options->tokens;
    routes->longest_wait = options->longest_wait > 0 ? options->longest_wait : INFINITY;
    routes->items = arena_allocate(memory, count, sizeof *routes->items, err);
    routes->catalog.services = arena_allocate(memory, count, sizeof(const char *), err);
    if (!routes->items || !routes->catalog.services)
        return false;
    for (size_t i = 0; i < options->method_count; i++) {
        rpc_route route = {.context = options->context, .observe = options->observe};
        if (!add_route(routes, server, &options->methods[i], route, memory, err))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(STANDARD); i++) {
        rpc_route route = {.stream = STANDARD[i].stream, .context = &routes->catalog};
        if (!add_route(routes, server, &STANDARD[i].method, route, memory, err))
            return false;
    }
    return true;
}
