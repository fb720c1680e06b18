/* The protocol lets clients add keys and parameters, so those that we do not know are passed over.
 */
#include "daemon/api/kserve/http_request.h"

#include "daemon/api/kserve/tensor.h"
#include "model/features/id_text.h"
#include "model/features/json_values.h"

typedef enum { UNSAID, SAID_NO, SAID_YES } wish;

typedef struct {
    json_scanner in;
    span binary;
    http_infer_request *out;
    wish binary_for_all, binary_for_scores;
} parser;

static bool read_wish(json_scanner *in, wish *w, error *err) {
    int next = json_scan_peek(in);
    if (next != 't' && next != 'f')
        return json_scan_refuse(in, "true or false", err);
    *w = next == 't' ? SAID_YES : SAID_NO;
    return json_scan_skip(in, err);
}

static bool read_parameter(void *context, error *err) {
    parser *p = context;
    span key, text;
    if (!json_scan_key(&p->in, &key, err))
        return false;
    if (span_is(key, "binary_data_output"))
        return read_wish(&p->in, &p->binary_for_all, err);
    id_sentinel *sentinel = infer_request_sentinel(&p->out->request, key);
    if (!sentinel)
        return json_scan_skip(&p->in, err);
    if (!json_scan_id(&p->in, &text, err))
        return fail_at(err, "parameter %s", span_printable(key).text);
    *sentinel = (id_sentinel){text.size > 0, id_of_text(text)};
    return true;
}

static bool read_input(void *context, error *err) {
    parser *p = context;
    input_tensor *t = infer_request_add_input(&p->out->request, p->in.memory, err);
    return t && json_scan_tensor(&p->in, &p->binary, t, err);
}

static bool read_output_parameter(void *context, error *err) {
    parser *p = context;
    span key;
    return json_scan_key(&p->in, &key, err) &&
           (span_is(key, "binary_data") ? read_wish(&p->in, &p->binary_for_scores, err)
                                        : json_scan_skip(&p->in, err));
}

static bool read_output_member(void *context, error *err) {
    parser *p = context;
    span key, name;
    if (!json_scan_key(&p->in, &key, err))
        return false;
    if (json_scan_null(&p->in))
        return true;
    if (span_is(key, "name"))
        return json_scan_string(&p->in, &name, err) && infer_check_output(name, err);
    return span_is(key, "parameters") ? json_scan_object(&p->in, read_output_parameter, p, err)
                                      : json_scan_skip(&p->in, err);
}

static bool read_output(void *context, error *err) {
    return json_scan_object(&((parser *)context)->in, read_output_member, context, err);
}

static bool read_member(void *context, error *err) {
    parser *p = context;
    span key;
    if (!json_scan_key(&p->in, &key, err))
        return false;
    if (json_scan_null(&p->in))
        return true;
    if (span_is(key, "inputs"))
        return json_scan_array(&p->in, read_input, p, err);
    if (span_is(key, "outputs"))
        return json_scan_array(&p->in, read_output, p, err);
    if (span_is(key, "parameters"))
        return json_scan_object(&p->in, read_parameter, p, err);
    return span_is(key, "id") ? json_scan_id(&p->in, &p->out->id, err)
                              : json_scan_skip(&p->in, err);
}

static bool measure_json(span body, const char *header, size_t *size, error *err) {
    span digits = span_of(header ? header : "");
    *size = header ? id_of_text(digits) : body.size;
    return !header || (span_is_digits(digits) && *size <= body.size) ||
           fail(err, ERROR_INVALID, "%s is \"%s\", but the body has %zu bytes", JSON_LENGTH_HEADER,
                span_printable(digits).text, body.size);
}

bool http_infer_request_parse(span body, const char *json_length, arena *memory,
                              http_infer_request *out, error *err) {
    size_t size;
    if (!measure_json(body, json_length, &size, err))
        return false;
    *out = (http_infer_request){0};
    parser p = {.in = {.text = {body.data, size}, .memory = memory},
                .binary = span_after(body, size),
                .out = out};
    if (!json_scan_document(&p.in, read_member, &p, err))
        return false;
    out->wants_binary = (p.binary_for_scores ? p.binary_for_scores : p.binary_for_all) == SAID_YES;
    if (out->request.input_count == 0)
        return fail(err, ERROR_INVALID, "give \"inputs\", with a tensor for each feature");
    return p.binary.size == 0 ||
           fail(err, ERROR_INVALID, "%zu bytes after the JSON belong to no input", p.binary.size);
}
