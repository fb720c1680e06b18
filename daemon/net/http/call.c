#include "daemon/net/http/internal.h"

#include "base/clock.h"

const char *http_call_part(const http_call *call, size_t number) {
    return call->parts[number] ? call->parts[number] : "";
}

const char *http_call_header(const http_call *call, const char *name) {
    return evhttp_find_header(evhttp_request_get_input_headers(call->request), name);
}

span http_call_body(const http_call *call) {
    return call->body;
}

unsigned http_call_worker(const http_call *call) {
    return call->worker;
}

arena *http_call_memory(http_call *call) {
    return &call->memory;
}

/* From here on the loop may free the call at any moment. */
static void end_call(http_call *call, http_response response, const error *failure) {
    if (call->route && call->route->kind == ROUTE_POST)
        call->options->observe(call->options->context, call->route->counted_as, failure,
                               clock_seconds() - call->start);
    call->response = response;
    timer_fire(&call->sending);
}

void http_reply(http_call *call, http_response response) {
    end_call(call, response, NULL);
}

/* A reply needs room even when the request has used up its own. */
static const char *line_of(http_call *call, json_t *document, error *err) {
    call->memory.limit = 0;
    const char *text = json_text(document, false, &call->memory, err);
    json_decref(document);
    return text ? arena_format(&call->memory, err, "%s\n", text) : NULL;
}

void http_refuse(http_call *call, int status, const error *failure) {
    error err;
    const char *text =
        line_of(call, json_pack("{so}", "error", json_any_string(failure->message)), &err);
    span body = span_of(text ? text : "{\"error\": \"out of memory\"}\n");
    end_call(call, (http_response){status, HTTP_JSON, .body = body}, failure);
}

void http_fail(http_call *call, const error *failure) {
    static const int statuses[] = {
        [ERROR_FAILED] = 500,      [ERROR_USAGE] = 400,     [ERROR_INVALID] = 400,
        [ERROR_NOT_FOUND] = 404,   [ERROR_EXHAUSTED] = 429, [ERROR_UNAVAILABLE] = 503,
        [ERROR_PRECONDITION] = 409};
    http_refuse(call, statuses[failure->kind], failure);
}

void http_reply_json(http_call *call, json_t *document) {
    error err;
    const char *text = line_of(call, document, &err);
    if (text)
        http_reply(call, (http_response){.type = HTTP_JSON, .body = span_of(text)});
    else
        http_fail(call, &err);
}
