/* A request for scores, by each of the four protocols. */
#include "daemon/api/kserve/http_request.h"
#include "daemon/api/kserve/infer_request.h"
#include "model/features/json_request.h"
#include "model/features/wire_columns.h"
#include "protos/message.h"
#include "tests/fuzz/harness.h"

static const model_settings *settings;

static bool parse_predict(span bytes, arena *memory, columns *out, error *err) {
    const void *message =
        message_unpack(&clickd__v1__predict_request__descriptor, bytes, memory, err);
    return message && columns_from_request(message, memory, out, err);
}

static bool parse_json(span bytes, arena *memory, columns *out, error *err) {
    json_request request = {0};
    bool ok = json_request_parse(bytes, memory, &request, err);
    *out = request.input;
    return ok;
}

static bool parse_infer(span bytes, arena *memory, columns *out, error *err) {
    const void *message =
        message_unpack(&inference__model_infer_request__descriptor, bytes, memory, err);
    infer_request request;
    return message && infer_request_from_message(message, memory, &request, err) &&
           infer_request_view(&request, memory, out, err);
}

/* The first line is the header that gives the JSON's length, unless it is empty. */
static bool parse_http_infer(span bytes, arena *memory, columns *out, error *err) {
    const char *end = memchr(bytes.data, '\n', bytes.size);
    span line = {bytes.data, end ? (size_t)(end - bytes.data) : 0};
    span body = end ? (span){end + 1, bytes.size - line.size - 1} : bytes;
    http_infer_request parsed;
    return http_infer_request_parse(body, line.size > 0 ? arena_copy(memory, line, err) : NULL,
                                    memory, &parsed, err) &&
           infer_request_view(&parsed.request, memory, out, err);
}

void fuzz(unsigned choice, span bytes, arena *memory) {
    static bool (*const parsers[])(span, arena *, columns *, error *) = {
        parse_predict, parse_json, parse_infer, parse_http_infer};
    if (!settings)
        settings = settings_in("model.yaml");
    error err = {0};
    columns input;
    if (parsers[choice % COUNT_OF(parsers)](bytes, memory, &input, &err))
        encode(settings, &input, true);
    else
        require_refusal(&err);
}
