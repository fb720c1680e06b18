#include "daemon/net/http/server.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/threads/thread.h"
#include "daemon/net/backlog.h"
#include "daemon/net/http/arrivals.h"
#include "daemon/net/http/internal.h"

#include <assert.h>
#include <math.h>

enum {
    CALL_MEMORY = 16 * HTTP_LARGEST_BODY,
    MOST_WAITING_BYTES = 2 * HTTP_LARGEST_BODY, /* for each worker */
    LEAST_CALL_BYTES = 8192,
};

typedef struct {
    work_queue *queue;
    atomic_size_t waiting;
} http_worker;

struct http_server {
    http_options options;
    event_loop *loop;
    struct evhttp *core;
    tls_context *tls;
    monitor lock;
    size_t open_calls; /* of those that need the server to be ready */
    unsigned worker_count;
    http_worker workers[];
};

static void count_open_call(http_server *server, bool opens) {
    monitor_enter(&server->lock);
    assert(opens || server->open_calls > 0);
    server->open_calls = opens ? server->open_calls + 1 : server->open_calls - 1;
    monitor_notify(&server->lock);
    monitor_leave(&server->lock);
}

static void send_response(void *context) {
    http_call *call = context;
    const http_response *r = &call->response;
    struct evkeyvalq *headers = evhttp_request_get_output_headers(call->request);
    int failed = evhttp_add_header(headers, "Content-Type", r->type) |
                 evhttp_add_header(headers, "X-Content-Type-Options", "nosniff") |
                 (r->header ? evhttp_add_header(headers, r->header, r->value) : 0);
    if (evhttp_request_get_command(call->request) != EVHTTP_REQ_HEAD && r->body.size > 0)
        failed |= evbuffer_add(evhttp_request_get_output_buffer(call->request), r->body.data,
                               r->body.size);
    /* libevent would keep the body for as long as the client leaves the reply unread. */
    evbuffer_drain(evhttp_request_get_input_buffer(call->request), SIZE_MAX);
    evhttp_send_reply(call->request,
                      failed      ? HTTP_INTERNAL
                      : r->status ? r->status
                                  : HTTP_OK,
                      NULL, NULL);
    if (call->route && call->route->kind != ROUTE_PROBE)
        count_open_call(call->server, false);
    timer_destroy(&call->sending);
    arena_free(&call->memory);
    free(call);
}

static bool is_shed(const http_worker *worker, const http_call *call) {
    return call->route->tokens == FOR_PREDICT &&
           call_fate_at(clock_seconds(), (call_times){call->start, INFINITY},
                        atomic_load(&worker->waiting), call->options->longest_wait) != CALL_KEPT;
}

static void run_calls(void *context, work_item *items) {
    http_worker *worker = context;
    while (items) {
        http_call *call = (http_call *)items;
        items = items->next;
        if (is_shed(worker, call))
            http_fail(call, &overloaded);
        else
            call->route->handle(call->options->context, call);
        atomic_fetch_sub(&worker->waiting, 1);
    }
}

static bool hand_to_worker(http_server *server, http_call *call, error *err) {
    assert(server->worker_count > 0);
    unsigned idlest = 0;
    for (unsigned i = 1; i < server->worker_count; i++)
        if (atomic_load(&server->workers[i].waiting) <
            atomic_load(&server->workers[idlest].waiting))
            idlest = i;
    http_worker *worker = &server->workers[idlest];
    struct evbuffer *input = evhttp_request_get_input_buffer(call->request);
    size_t size = evbuffer_get_length(input);
    call->body = (span){size > 0 ? (const char *)evbuffer_pullup(input, -1) : "", size};
    if (!call->body.data)
        return fail(err, ERROR_FAILED, "out of memory");
    call->worker = idlest;
    call->item.cost = size + LEAST_CALL_BYTES;
    atomic_fetch_add(&worker->waiting, 1);
    if (work_queue_push(worker->queue, &call->item, err))
        return true;
    atomic_fetch_sub(&worker->waiting, 1);
    return false;
}

static void start_post(http_server *server, http_call *call) {
    const char *encoding = http_call_header(call, "Content-Encoding");
    error err;
    if (encoding && !span_is_any_case(span_of(encoding), "identity")) {
        error_set(&err, ERROR_INVALID, "the body is compressed; send it as it is");
        http_refuse(call, 415, &err);
    } else if (!hand_to_worker(server, call, &err)) {
        http_fail(call, &err);
    }
}

/* The call counts as open before readiness is looked at, so a drain cannot miss it. */
static void start_call(http_server *server, http_call *call, const http_route *route) {
    if (route->kind != ROUTE_PROBE) {
        count_open_call(server, true);
        if (!atomic_load(server->options.ready)) {
            count_open_call(server, false);
            http_fail(call, &(error)ERROR_OF(ERROR_UNAVAILABLE, "starting or stopping"));
            return;
        }
    }
    call->route = route;
    if (route->kind == ROUTE_POST)
        start_post(server, call);
    else
        route->handle(server->options.context, call);
}

static void route_call(http_server *server, http_call *call) {
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(call->request));
    error err;
    const http_route *route = http_find_route(server->options.routes, path ? path : "", call, &err);
    if (!route) {
        http_fail(call, &err);
    } else if ((route->kind == ROUTE_POST) !=
               (evhttp_request_get_command(call->request) == EVHTTP_REQ_POST)) {
        const char *allowed = route->kind == ROUTE_POST ? "POST" : "GET, HEAD";
        evhttp_add_header(evhttp_request_get_output_headers(call->request), "Allow", allowed);
        error_set(&err, ERROR_INVALID, "this path takes only %s", allowed);
        http_refuse(call, HTTP_BADMETHOD, &err);
    } else if (http_guard(call, route)) {
        start_call(server, call, route);
    }
}

static void take_request(struct evhttp_request *request, void *context) {
    http_server *server = context;
    arrivals_note_whole(request);
    error err;
    http_call *call = memory_zeroed(1, sizeof *call, &err);
    if (!call || !timer_init(&call->sending, server->loop, send_response, call, &err)) {
        free(call);
        evhttp_send_error(request, HTTP_INTERNAL, NULL);
        return;
    }
    call->server = server;
    call->options = &server->options;
    call->request = request;
    call->start = clock_seconds();
    call->memory.limit = CALL_MEMORY;
    route_call(server, call);
}

static bool start_core(http_server *server, address_text *bound, error *err) {
    network_address parsed;
    if (!address_parse(span_of(server->options.address), NO_DEFAULT_PORT, &parsed, err))
        return false;
    server->core = evhttp_new(server->loop->base);
    if (!server->core)
        return fail(err, ERROR_FAILED, "out of memory");
    evhttp_set_allowed_methods(server->core, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST);
    evhttp_set_timeout(server->core, HTTP_TIMEOUT_SECONDS);
    evhttp_set_max_headers_size(server->core, HTTP_LARGEST_HEADERS);
    evhttp_set_max_body_size(server->core, HTTP_LARGEST_BODY);
    evhttp_set_flags(server->core, EVHTTP_SERVER_LINGERING_CLOSE); /* so that a 413 arrives */
    evhttp_set_gencb(server->core, take_request, server);
    const access_rules *access = server->options.access;
    server->tls = access->tls ? tls_context_create(access->tls, err) : NULL;
    int listener = server->tls || !access->tls ? http_listen(&parsed, err) : -1;
    if (listener < 0)
        return false;
    *bound = address_format(&parsed);
    access_warn_of_plain_tokens(access, "--http", &parsed);
    arrivals_begin((doorway_rules){access, server->options.routes});
    return http_accept_on(server->core, listener, server->tls, err);
}

static bool start_workers(http_server *server, unsigned count, error *err) {
    for (; server->worker_count < count; server->worker_count++) {
        http_worker *worker = &server->workers[server->worker_count];
        worker->queue = work_queue_start("clickd-post", MOST_WAITING_BYTES, run_calls, worker, err);
        if (!worker->queue)
            return false;
    }
    return true;
}

http_server *http_start(event_loop *loop, const http_options *options, address_text *bound,
                        error *err) {
    http_server *server =
        memory_zeroed(1, sizeof *server + options->workers * sizeof(http_worker), err);
    if (!server)
        return NULL;
    *server = (http_server){*options, .loop = loop};
    monitor_init(&server->lock);
    if (start_core(server, bound, err) && start_workers(server, options->workers, err))
        return server;
    error_add_place(err, "--http %s", options->address);
    http_stop(server);
    return NULL;
}

/* A worker goes on using its lane for a moment after its reply, so the workers end here too. */
void http_drain(http_server *server) {
    if (!server)
        return;
    monitor_enter(&server->lock);
    while (server->open_calls > 0)
        monitor_wait(&server->lock);
    monitor_leave(&server->lock);
    while (server->worker_count > 0)
        work_queue_stop(server->workers[--server->worker_count].queue);
}

void http_stop(http_server *server) {
    if (!server)
        return;
    http_drain(server);
    if (server->core)
        evhttp_free(server->core);
    arrivals_forget();
    tls_context_destroy(server->tls);
    monitor_destroy(&server->lock);
    free(server);
}
