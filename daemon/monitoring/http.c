#include "daemon/monitoring/http.h"

#include "base/address.h"
#include "daemon/monitoring/status.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <netdb.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 30, LARGEST_HEADERS = 16384, BACKLOG = 128 };

static void respond(struct evhttp_request *request, int code, const char *type, span body) {
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), body.data, body.size);
    evhttp_send_reply(request, code, NULL, NULL);
}

static void respond_text(struct evhttp_request *request, int code, const char *text) {
    respond(request, code, "text/plain; charset=utf-8", span_of(text));
}

static void serve_health(struct evhttp_request *request, void *context) {
    (void)context;
    respond_text(request, HTTP_OK, "ok\n");
}

static bool require_ready(struct evhttp_request *request, const service *s) {
    bool ready = atomic_load(&s->ready);
    if (!ready)
        respond_text(request, HTTP_SERVUNAVAIL, "starting or stopping\n");
    return ready;
}

static void serve_readiness(struct evhttp_request *request, void *context) {
    if (require_ready(request, context))
        respond_text(request, HTTP_OK, "ready\n");
}

static void serve_metrics(struct evhttp_request *request, void *context) {
    if (!require_ready(request, context))
        return;
    char *text = NULL;
    size_t size = 0;
    daemon_status status;
    error err;
    exposition out = {.file = open_memstream(&text, &size)};
    bool ok = out.file && status_gather(context, &status, &err);
    if (ok)
        status_write_metrics(context, &status, &out);
    if (out.file && fclose(out.file) == 0 && ok)
        respond(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", (span){text, size});
    else
        respond_text(request, HTTP_INTERNAL, "out of memory\n");
    free(text);
}

static void serve_unknown(struct evhttp_request *request, void *context) {
    (void)context;
    respond_text(request, HTTP_NOTFOUND, "not found; try /metrics, /healthz or /readyz\n");
}

/* Our own socket, because libevent's binding hides why it failed. */
static bool listen_on(const struct addrinfo *place, int *listener, unsigned *port, error *err) {
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char digits[NI_MAXSERV];
    int on = 1;
    *listener = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*listener < 0 || setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(*listener, place->ai_addr, place->ai_addrlen) != 0 ||
        listen(*listener, BACKLOG) != 0 ||
        getsockname(*listener, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, digits, sizeof digits,
                    NI_NUMERICSERV))
        return fail_errno(err, "cannot listen");
    *port = (unsigned)strtoul(digits, NULL, 10);
    return true;
}

static bool bind_server(http_server *server, network_address *address, error *err) {
    char port[16];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo *places, wanted = {.ai_socktype = SOCK_STREAM};
    int code = getaddrinfo(address->host, port, &wanted, &places);
    if (code != 0)
        return fail(err, ERROR_FAILED, "%s", gai_strerror(code));
    int listener;
    bool ok =
        listen_on(places, &listener, &address->port, err) &&
        (evhttp_accept_socket(server, listener) == 0 || fail(err, ERROR_FAILED, "out of memory"));
    freeaddrinfo(places);
    if (!ok && listener >= 0)
        close(listener);
    return ok;
}

static bool add_routes(http_server *server, service *s, error *err) {
    evhttp_set_allowed_methods(server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_timeout(server, TIMEOUT_SECONDS);
    evhttp_set_max_headers_size(server, LARGEST_HEADERS);
    evhttp_set_max_body_size(server, LARGEST_HEADERS);
    evhttp_set_gencb(server, serve_unknown, s);
    return (evhttp_set_cb(server, "/healthz", serve_health, s) == 0 &&
            evhttp_set_cb(server, "/readyz", serve_readiness, s) == 0 &&
            evhttp_set_cb(server, "/metrics", serve_metrics, s) == 0) ||
           fail(err, ERROR_FAILED, "out of memory");
}

http_server *http_start(event_loop *loop, service *s, const char *address, error *err) {
    network_address parsed;
    http_server *server = evhttp_new(loop->base);
    if ((server || fail(err, ERROR_FAILED, "out of memory")) &&
        address_parse(span_of(address), NO_DEFAULT_PORT, &parsed, err) &&
        add_routes(server, s, err) && bind_server(server, &parsed, err)) {
        s->http_address = address_format(&parsed);
        return server;
    }
    error_add_place(err, "--http %s", address);
    http_stop(server);
    return NULL;
}

void http_stop(http_server *server) {
    if (server)
        evhttp_free(server);
}
