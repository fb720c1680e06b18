#include "daemon/net/grpc/server.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/net/grpc/core.h"
#include "daemon/net/grpc/worker.h"

#include <limits.h>

/* How long clients get to take their last replies and hang up. One that is idle may not notice for
 * many seconds, so it is not worth more. */
static const double LINGER_SECONDS = 0.1;

/* By default the core hangs up on a client that pings more often than every 5 minutes. */
enum { SHORTEST_PING_INTERVAL_MS = 1000 };

/* These find a client that has vanished, or that never finishes its handshake. An idle client of
 * the C core looks at its socket only every 5 s. */
enum { PING_EVERY_MS = 120000, PING_ANSWER_MS = 60000, HANDSHAKE_MS = 20000 };

/* The most memory for what has been received of calls that no worker has taken yet. */
enum { CALLS_PER_CONNECTION = 4096, CORE_MEMORY = 1 << 30 };

/* The time that calls in flight get on a connection that has reached its age. */
enum { AGED_GRACE_MS = 60000 };

struct rpc_server {
    grpc_server *core;
    grpc_completion_queue *shutdown_queue;
    rpc_routes routes;
    rpc_worker *workers;
    unsigned worker_count;
    int port;
    arena memory;
};

static void create_core(rpc_server *server, double connection_age) {
    grpc_init();
    grpc_resource_quota *quota = grpc_resource_quota_create("clickd");
    grpc_resource_quota_resize(quota, CORE_MEMORY);
    grpc_arg settings[] = {
        {GRPC_ARG_POINTER, (char *)GRPC_ARG_RESOURCE_QUOTA,
         .value.pointer = {quota, grpc_resource_quota_arg_vtable()}},
        core_setting(GRPC_ARG_MAX_CONCURRENT_STREAMS, CALLS_PER_CONNECTION),
        core_setting(GRPC_ARG_KEEPALIVE_TIME_MS, PING_EVERY_MS),
        core_setting(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, PING_ANSWER_MS),
        core_setting(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0),
        core_setting(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, HANDSHAKE_MS),
        core_setting(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                     connection_age > 0 ? (int)(connection_age * 1000) : INT_MAX),
        core_setting(GRPC_ARG_MAX_CONNECTION_AGE_GRACE_MS, AGED_GRACE_MS),
        core_setting(GRPC_ARG_ALLOW_REUSEPORT, 0),
        core_setting(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, RPC_LARGEST_MESSAGE),
        core_setting(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0),
        core_setting(GRPC_ARG_ENABLE_CHANNELZ, 0),
        core_setting(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1),
        core_setting(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                     SHORTEST_PING_INTERVAL_MS),
    };
    server->core = grpc_server_create(&(grpc_channel_args){COUNT_OF(settings), settings}, NULL);
    grpc_resource_quota_unref(quota);
    /* This queue does not listen, or the core would hand new connections to a queue that nobody
     * reads. */
    grpc_completion_queue_attributes kind = {.version = GRPC_CQ_CURRENT_VERSION,
                                             .cq_completion_type = GRPC_CQ_NEXT,
                                             .cq_polling_type = GRPC_CQ_NON_LISTENING};
    server->shutdown_queue =
        grpc_completion_queue_create(grpc_completion_queue_factory_lookup(&kind), &kind, NULL);
    grpc_server_register_completion_queue(server->core, server->shutdown_queue, NULL);
}

static bool create_workers(rpc_server *server, unsigned count, error *err) {
    if (count == 0)
        return fail(err, ERROR_USAGE, "a server needs at least one worker");
    server->workers = arena_allocate(&server->memory, count, sizeof *server->workers, err);
    if (!server->workers)
        return false;
    while (server->worker_count < count) {
        unsigned index = server->worker_count++;
        if (!rpc_worker_init(&server->workers[index], index, server->core, &server->routes, err))
            return false;
    }
    return true;
}

static bool start_serving(rpc_server *server, error *err) {
    grpc_server_start(server->core);
    for (unsigned i = 0; i < server->worker_count; i++)
        if (!rpc_worker_start(&server->workers[i], err))
            return false;
    return true;
}

rpc_server *rpc_server_start(const rpc_server_options *options, error *err) {
    rpc_server *server = memory_zeroed(1, sizeof *server, err);
    if (!server)
        return NULL;
    create_core(server, options->connection_age);
    if (rpc_routes_register(&server->routes, server->core, options, &server->memory, err) &&
        create_workers(server, options->workers, err) &&
        rpc_listen(server->core, options->address, options->tls, &server->port, err) &&
        start_serving(server, err))
        return server;
    rpc_server_stop(server, 0);
    return NULL;
}

int rpc_server_port(const rpc_server *server) {
    return server->port;
}

static bool await_shutdown(rpc_server *server, gpr_timespec deadline) {
    return grpc_completion_queue_next(server->shutdown_queue, deadline, NULL).type ==
           GRPC_OP_COMPLETE;
}

/* The core's shutdown also waits for idle connections, so the grace goes by our count of calls. */
static void shut_down(rpc_server *server, double grace_seconds) {
    double deadline = clock_seconds() + grace_seconds;
    atomic_store(&server->routes.catalog.stopping, true);
    for (unsigned i = 0; i < server->worker_count; i++)
        rpc_worker_close(&server->workers[i]);
    grpc_server_shutdown_and_notify(server->core, server->shutdown_queue, server);
    for (unsigned i = 0; i < server->worker_count; i++)
        rpc_worker_await(&server->workers[i], WORKER_DRAINED, deadline);
    if (await_shutdown(server, core_deadline_in(LINGER_SECONDS)))
        return;
    grpc_server_cancel_all_calls(server->core);
    await_shutdown(server, core_never());
}

void rpc_server_stop(rpc_server *server, double grace_seconds) {
    if (!server)
        return;
    shut_down(server, grace_seconds);
    for (unsigned i = 0; i < server->worker_count; i++)
        rpc_worker_destroy(&server->workers[i]);
    grpc_server_destroy(server->core);
    core_queue_destroy(server->shutdown_queue);
    grpc_shutdown();
    arena_free(&server->memory);
    free(server);
}
