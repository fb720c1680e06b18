#include "daemon/api/rest/routes.h"

#include "daemon/api/rest/scores_json.h"
#include "model/features/json_request.h"

typedef struct {
    prediction prediction;
    http_call *call;
} predict_call;

static const char *response_text(const prediction_result *result, arena *memory, error *err) {
    const char *scores = scores_json(result, memory, err);
    if (!scores)
        return NULL;
    json_t *document = json_joined(json_pack("{so}", "version", json_any_string(result->version)),
                                   scoring_facts_json(result));
    return json_text_with(document, "scores", scores, memory, err);
}

static void reply(prediction *p, const prediction_result *result, const error *failure) {
    http_call *call = ((predict_call *)p)->call;
    error err;
    const char *text = failure ? NULL : response_text(result, http_call_memory(call), &err);
    if (text)
        http_reply(call, (http_response){.type = HTTP_JSON, .body = span_of(text)});
    else
        http_fail(call, failure ? failure : &err);
}

static void post_predict(void *context, http_call *call) {
    service *s = context;
    arena *memory = http_call_memory(call);
    error err;
    json_request request;
    if (!json_request_parse(http_call_body(call), memory, &request, &err) ||
        !served_model_check_name(&s->served, request.model, &err)) {
        http_fail(call, &err);
        return;
    }
    predict_call own = {{request.input, reply, .deadline = INFINITY}, call};
    prediction_run(&s->served, desk_of_http_call(s, call), &own.prediction);
}

const http_route rest_routes[] = {
    {ROUTE_POST, "/v1/predict", post_predict, CALL_HTTP_PREDICT, FOR_PREDICT},
    {ROUTE_POST, "/v1/feedback", post_feedback, CALL_HTTP_FEEDBACK, FOR_FEEDBACK},
    {0},
};
