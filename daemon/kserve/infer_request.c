#include "daemon/kserve/infer_request.h"

#include "daemon/kserve/metadata.h"
#include "model/features/values.h"

id_marker *infer_request_marker(infer_request *r, span name) {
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

/* Inputs of one row are the context, and all others must agree. */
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

static id_marker marker_for(const infer_request *r, const feature_list *features, span name) {
    for (size_t i = 0; (r->missing.is_set || r->padding.is_set) && i < features->count; i++) {
        const feature_settings *f = &features->items[i];
        if (f->type != FEATURE_NUMBER && span_is(name, f->name))
            return feature_is_list(f) ? r->padding : r->missing;
    }
    return (id_marker){0};
}

/* A value that is no id stays, so that the encoder refuses it with its place. */
static bool is_marked(const column *c, size_t index, id_marker marker) {
    uint64_t id;
    bool present;
    error ignored;
    return value_as_id(c, index, &id, &present, &ignored) && present && id == marker.id;
}

static bool drop_marked(const input_tensor *t, id_marker marker, uint32_t *lengths, arena *memory,
                        column *out, error *err) {
    size_t size = column_value_size(out);
    char *kept = arena_allocate(memory, out->count, size, err);
    if (!kept)
        return false;
    out->any = kept;
    out->count = 0;
    for (size_t i = 0; i < t->values.count; i++) {
        if (is_marked(&t->values, i, marker))
            lengths[i / t->width]--;
        else
            memcpy(kept + size * out->count++, (const char *)t->values.any + size * i, size);
    }
    return true;
}

static bool view_tensor(const input_tensor *t, id_marker marker, uint32_t rows, arena *memory,
                        column *out, error *err) {
    *out = t->values;
    out->shared = t->rows != rows;
    if (out->count == 0 || (t->width == 1 && !marker.is_set))
        return true;
    uint32_t *lengths = arena_allocate(memory, t->rows, sizeof *lengths, err);
    if (!lengths)
        return false;
    for (uint32_t row = 0; row < t->rows; row++)
        lengths[row] = t->width;
    out->lengths = lengths;
    out->length_count = t->rows;
    return !marker.is_set || drop_marked(t, marker, lengths, memory, out, err);
}

bool infer_request_view(const infer_request *r, const feature_list *features, arena *memory,
                        columns *out, error *err) {
    column *views = arena_allocate(memory, r->input_count, sizeof *views, err);
    *out = (columns){.features = views, .feature_count = r->input_count};
    bool ok = views && count_rows(r, &out->rows, err);
    for (size_t i = 0; ok && i < r->input_count; i++) {
        const input_tensor *t = &r->inputs[i];
        ok = view_tensor(t, marker_for(r, features, t->values.name), out->rows, memory, &views[i],
                         err);
    }
    return ok;
}

bool infer_request_columns(const infer_request *r, service *s, arena *memory, columns *out,
                           error *err) {
    version *v = serving_acquire(&s->serving);
    bool ok = check_served(s, v, r->model, r->version, err) &&
              infer_request_view(r, &v->model->settings->features, memory, out, err);
    serving_release(&s->serving, v);
    return ok;
}
