#pragma once

#include "daemon/api/kserve/infer_request.h"

/* With this header, the body is that many bytes of JSON, and then the tensors' raw data. */
#define JSON_LENGTH_HEADER "Inference-Header-Content-Length"

typedef struct {
    infer_request request; /* without the model and version, which the path has */
    span id;               /* its data is NULL if there is none */
    bool wants_binary;
} http_infer_request;

/* `json_length` is that header's value, or NULL. The request borrows from the body and the arena.
 */
bool http_infer_request_parse(span body, const char *json_length, arena *memory,
                              http_infer_request *out, error *err);
