#include "daemon/api/monitoring/page.h"

#include "daemon/api/monitoring/status.h"

static void reply_plainly(http_call *call, int status, const char *text) {
    http_reply(call, (http_response){status, HTTP_TEXT, .body = span_of(text)});
}

static void serve_health(void *context, http_call *call) {
    (void)context;
    reply_plainly(call, 200, "ok\n");
}

static void serve_readiness(void *context, http_call *call) {
    service *s = context;
    bool ready = atomic_load(&s->process.ready);
    reply_plainly(call, ready ? 200 : 503, ready ? "ready\n" : "starting or stopping\n");
}

static void serve_metrics(void *context, http_call *call) {
    service *s = context;
    char *text = NULL;
    size_t size = 0;
    daemon_status status;
    error err = ERROR_OF(ERROR_FAILED, "out of memory");
    exposition out = {.file = open_memstream(&text, &size)};
    bool ok = out.file && status_gather(s, &status, &err);
    if (ok)
        status_write_metrics(s, &status, &out);
    ok = out.file && fclose(out.file) == 0 && ok;
    const char *kept = ok ? arena_copy(http_call_memory(call), (span){text, size}, &err) : NULL;
    free(text);
    if (kept)
        http_reply(call, (http_response){.type = "text/plain; version=0.0.4; charset=utf-8",
                                         .body = {kept, size}});
    else
        http_fail(call, &err);
}

const http_route monitoring_routes[] = {
    {ROUTE_PROBE, "/healthz", .handle = serve_health},
    {ROUTE_PROBE, "/readyz", .handle = serve_readiness},
    {ROUTE_GET, "/metrics", .handle = serve_metrics, .tokens = FOR_MONITOR},
    {ROUTE_PROBE, "/", .handle = page_serve_index, .tokens = FOR_MONITOR},
    {ROUTE_GET, "/page/figures", .handle = page_serve_figures, .tokens = FOR_MONITOR},
    {ROUTE_PROBE, "/page/*", .handle = page_serve_file, .tokens = FOR_MONITOR},
    {0},
};
