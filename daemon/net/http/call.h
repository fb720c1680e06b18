/* One HTTP request, as its route's handler sees it. */
#pragma once

#include "base/json/json.h"
#include "daemon/net/access.h"

enum { HTTP_LARGEST_BODY = 16 << 20, MOST_PATH_PARTS = 2 };

#define HTTP_JSON "application/json"
#define HTTP_TEXT "text/plain; charset=utf-8"

typedef struct http_call http_call;

/* Must end the call exactly once, with one of the last three functions here: at once, or later from
 * any thread. All of the call is valid until then, even if the client has left. */
typedef void http_handler(void *context, http_call *call);

typedef enum {
    ROUTE_PROBE, /* GET, on the loop's thread, even while the server is not ready */
    ROUTE_GET,   /* GET, on the loop's thread; 503 while the server is not ready */
    ROUTE_POST,  /* POST, on a worker; 503 while the server is not ready */
} route_kind;

/* A list of them ends with a NULL path. */
typedef struct {
    route_kind kind;
    const char *path; /* where a * stands for one part, between slashes */
    http_handler *handle;
    unsigned counted_as; /* of ROUTE_POST: what the observer is told */
    unsigned tokens;     /* as token_ring_admits takes them; with any, mutual TLS guards it too */
} http_route;

/* What the path's stars stood for, decoded; "" beyond the last. */
const char *http_call_part(const http_call *call, size_t number);

/* NULL if it is absent. */
const char *http_call_header(const http_call *call, const char *name);

span http_call_body(const http_call *call);

/* The worker that runs the handler of a ROUTE_POST, from 0. */
unsigned http_call_worker(const http_call *call);

/* Memory that lives as long as the call. */
arena *http_call_memory(http_call *call);

typedef struct {
    int status; /* 0 for 200 */
    const char *type;
    span body;                  /* in the call's memory, or static */
    const char *header, *value; /* likewise: one more header, or NULL */
} http_response;

void http_reply(http_call *call, http_response response);

/* Releases the document. NULL, which jansson gives when memory runs out, fails the call. */
void http_reply_json(http_call *call, json_t *document);

/* {"error": MESSAGE}, with a status by the error's kind. */
void http_fail(http_call *call, const error *failure);
