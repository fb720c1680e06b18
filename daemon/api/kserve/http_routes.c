#include "daemon/api/kserve/handlers.h"

#include "daemon/api/kserve/http_request.h"
#include "daemon/api/kserve/metadata.h"
#include "daemon/api/rest/scores_json.h"

static void get_live(void *context, http_call *call) {
    (void)context;
    http_reply_json(call, json_pack("{sb}", "live", true));
}

/* While the daemon is not ready, the HTTP server answers 503 and does not call this. */
static void get_ready(void *context, http_call *call) {
    (void)context;
    http_reply_json(call, json_pack("{sb}", "ready", true));
}

static void get_server(void *context, http_call *call) {
    (void)context;
    http_reply_json(call, json_pack("{ss ss s[s]}", "name", SERVER_NAME, "version", CLICKD_VERSION,
                                    "extensions", BINARY_EXTENSION));
}

static void get_model_ready(void *context, http_call *call) {
    service *s = context;
    error err;
    if (check_model_ready(&s->served, http_call_part(call, 0), http_call_part(call, 1), &err))
        http_reply_json(call, json_pack("{ss sb}", "name", s->served.name, "ready", true));
    else
        http_fail(call, &err);
}

static json_t *list_tensors(const tensor_metadata *tensors, size_t count) {
    json_t *list = json_array();
    int failed = 0;
    for (const tensor_metadata *t = tensors; t < tensors + count; t++) {
        json_t *shape = t->rank == 1 ? json_pack("[i]", -1) : json_pack("[ii]", -1, -1);
        failed |=
            json_array_append_new(list, json_pack("{so ss so}", "name", json_any_string(t->name),
                                                  "datatype", t->datatype, "shape", shape));
    }
    return json_unless_failed(list, failed);
}

static void get_model(void *context, http_call *call) {
    service *s = context;
    error err;
    model_metadata m;
    if (!describe_model(&s->served, http_call_part(call, 0), http_call_part(call, 1),
                        http_call_memory(call), &m, &err)) {
        http_fail(call, &err);
        return;
    }
    http_reply_json(call, json_pack("{ss s[o] ss so so}", "name", s->served.name, "versions",
                                    json_any_string(m.version), "platform", SERVER_NAME, "inputs",
                                    list_tensors(m.inputs, m.input_count), "outputs",
                                    list_tensors(&m.output, 1)));
}

typedef struct {
    prediction prediction;
    http_call *call;
    const char *model;
    http_infer_request parsed;
} infer_call;

/* The response's JSON, whose output ends with `data_member`. */
static const char *response_text(const infer_call *own, const prediction_result *result,
                                 const char *data_member, error *err) {
    arena *memory = http_call_memory(own->call);
    const char *outputs =
        arena_format(memory, err, "[{\"name\":\"%s\",\"datatype\":\"%s\",\"shape\":[%u],%s}]",
                     OUTPUT_NAME, OUTPUT_TYPE, result->count, data_member);
    if (!outputs)
        return NULL;
    json_t *document =
        json_pack("{ss so so}", "model_name", own->model, "model_version",
                  json_any_string(result->version), "parameters", scoring_facts_json(result));
    span id = own->parsed.id;
    if (id.data)
        document = json_joined(document, json_pack("{ss%}", "id", id.data, id.size));
    return json_text_with(document, "outputs", outputs, memory, err);
}

static bool text_response(const infer_call *own, const prediction_result *result,
                          http_response *out, error *err) {
    arena *memory = http_call_memory(own->call);
    const char *scores = scores_json(result, memory, err);
    const char *data = scores ? arena_format(memory, err, "\"data\":%s", scores) : NULL;
    const char *text = data ? response_text(own, result, data, err) : NULL;
    *out = (http_response){.type = HTTP_JSON, .body = span_of(text ? text : "")};
    return text != NULL;
}

static bool binary_response(const infer_call *own, const prediction_result *result,
                            http_response *out, error *err) {
    arena *memory = http_call_memory(own->call);
    size_t bytes = sizeof(float) * result->count;
    const char *data =
        arena_format(memory, err, "\"parameters\":{\"binary_data_size\":%zu}", bytes);
    const char *text = data ? response_text(own, result, data, err) : NULL;
    if (!text)
        return false;
    span json = span_of(text);
    const char *length = arena_format(memory, err, "%zu", json.size);
    char *body = length ? arena_allocate(memory, json.size + bytes, 1, err) : NULL;
    if (!body)
        return false;
    memcpy(body, json.data, json.size);
    if (bytes > 0)
        memcpy(body + json.size, result->scores, bytes);
    *out = (http_response){
        0, "application/octet-stream", {body, json.size + bytes}, JSON_LENGTH_HEADER, length};
    return true;
}

static void reply(prediction *p, const prediction_result *result, const error *failure) {
    const infer_call *own = (const infer_call *)p;
    error err;
    http_response response;
    if (!failure &&
        (own->parsed.wants_binary ? binary_response : text_response)(own, result, &response, &err))
        http_reply(own->call, response);
    else
        http_fail(own->call, failure ? failure : &err);
}

static bool read_request(service *s, http_call *call, infer_call *own, error *err) {
    arena *memory = http_call_memory(call);
    if (!http_infer_request_parse(http_call_body(call), http_call_header(call, JSON_LENGTH_HEADER),
                                  memory, &own->parsed, err))
        return false;
    own->parsed.request.model = http_call_part(call, 0);
    own->parsed.request.version = http_call_part(call, 1);
    return infer_request_columns(&own->parsed.request, &s->served, memory, &own->prediction.input,
                                 err);
}

static void post_infer(void *context, http_call *call) {
    service *s = context;
    error err;
    infer_call own = {{.done = reply, .deadline = INFINITY}, call, .model = s->served.name};
    if (read_request(s, call, &own, &err))
        prediction_run(&s->served, desk_of_http_call(s, call), &own.prediction);
    else
        http_fail(call, &err);
}

const http_route kserve_routes[] = {
    {ROUTE_PROBE, "/v2", .handle = get_server, .tokens = FOR_PREDICT},
    {ROUTE_PROBE, "/v2/", .handle = get_server, .tokens = FOR_PREDICT},
    {ROUTE_PROBE, "/v2/health/live", .handle = get_live},
    {ROUTE_GET, "/v2/health/ready", .handle = get_ready},
    {ROUTE_GET, "/v2/models/*", .handle = get_model, .tokens = FOR_PREDICT},
    {ROUTE_GET, "/v2/models/*/ready", .handle = get_model_ready},
    {ROUTE_POST, "/v2/models/*/infer", post_infer, CALL_HTTP_INFER, FOR_PREDICT},
    {ROUTE_GET, "/v2/models/*/versions/*", .handle = get_model, .tokens = FOR_PREDICT},
    {ROUTE_GET, "/v2/models/*/versions/*/ready", .handle = get_model_ready},
    {ROUTE_POST, "/v2/models/*/versions/*/infer", post_infer, CALL_HTTP_INFER, FOR_PREDICT},
    {0},
};
