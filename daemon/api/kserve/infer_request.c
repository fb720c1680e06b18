#include "daemon/api/kserve/infer_request.h"

#include "daemon/api/kserve/metadata.h"

id_sentinel *infer_request_sentinel(infer_request *r, span name) {
    if (span_is(name, "missing_id"))
        return &r->missing;
    return span_is(name, "padding_id") ? &r->padding : NULL;
}

input_tensor *infer_request_add_input(infer_request *r, arena *memory, error *err) {
    if (r->input_count == MOST_MESSAGE_COLUMNS) {
        error_set(err, ERROR_INVALID, "a request may have at most %d inputs", MOST_MESSAGE_COLUMNS);
        return NULL;
    }
    r->inputs = arena_make_room(memory, r->inputs, r->input_count, sizeof *r->inputs, err);
    return r->inputs ? &r->inputs[r->input_count++] : NULL;
}

bool infer_check_output(span name, error *err) {
    return span_is(name, OUTPUT_NAME) ||
           fail(err, ERROR_INVALID, "there is no output \"%s\"; the only one is \"%s\"",
                span_printable(name).text, OUTPUT_NAME);
}

/* An input with one row is context. All other inputs must have the same number of rows. */
static bool count_rows(const infer_request *r, uint32_t *rows, error *err) {
    const input_tensor *first = NULL;
    for (size_t i = 0; i < r->input_count; i++) {
        const input_tensor *t = &r->inputs[i];
        if (t->rows == 1)
            continue;
        if (first && t->rows != first->rows)
            return fail(err, ERROR_INVALID,
                        "input %s has %u rows, but input %s has %u; give each the same number, or "
                        "1 for what all share",
                        span_printable(t->values.name).text, t->rows,
                        span_printable(first->values.name).text, first->rows);
        first = first ? first : t;
    }
    *rows = first ? first->rows : 1;
    return true;
}

static bool view_tensor(const input_tensor *t, uint32_t rows, arena *memory, column *out,
                        error *err) {
    *out = t->values;
    out->shared = t->rows != rows;
    if (out->count == 0 || t->width == 1)
        return true;
    uint32_t *lengths = arena_allocate(memory, t->rows, sizeof *lengths, err);
    for (uint32_t row = 0; lengths && row < t->rows; row++)
        lengths[row] = t->width;
    out->lengths = lengths;
    out->length_count = t->rows;
    return lengths != NULL;
}

bool infer_request_view(const infer_request *r, arena *memory, columns *out, error *err) {
    column *views = arena_allocate(memory, r->input_count, sizeof *views, err);
    *out = (columns){.features = views,
                     .feature_count = r->input_count,
                     .missing_id = r->missing,
                     .padding_id = r->padding};
    bool ok = views && count_rows(r, &out->count, err);
    for (size_t i = 0; ok && i < r->input_count; i++)
        ok = view_tensor(&r->inputs[i], out->count, memory, &views[i], err);
    return ok;
}

bool infer_request_columns(const infer_request *r, served_model *s, arena *memory, columns *out,
                           error *err) {
    return check_model_ready(s, r->model, r->version, err) &&
           infer_request_view(r, memory, out, err);
}
