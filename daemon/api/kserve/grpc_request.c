#include "daemon/api/kserve/infer_request.h"

#include "model/features/id_text.h"
#include "model/features/wire_columns.h"

typedef Inference__ModelInferRequest__InferInputTensor wire_tensor;

typedef struct {
    const void *items;
    size_t count, size;
} typed_field;

#define TYPED_FIELD(contents, name)                                                                \
    ((typed_field){(contents)->name, (contents)->n_##name, sizeof *(contents)->name})

static typed_field field_for(const datatype *type, const Inference__InferTensorContents *c) {
    bool wide = type->size == 8;
    switch (type->kind) {
    case ELEMENT_BOOL:
        return TYPED_FIELD(c, bool_contents);
    case ELEMENT_SIGNED:
        return wide ? TYPED_FIELD(c, int64_contents) : TYPED_FIELD(c, int_contents);
    case ELEMENT_UNSIGNED:
        return wide ? TYPED_FIELD(c, uint64_contents) : TYPED_FIELD(c, uint_contents);
    case ELEMENT_FLOAT:
        return wide ? TYPED_FIELD(c, fp64_contents) : TYPED_FIELD(c, fp32_contents);
    default:
        return TYPED_FIELD(c, bytes_contents);
    }
}

static bool take_contents(input_tensor *t, const Inference__InferTensorContents *contents,
                          arena *memory, error *err) {
    if (!contents)
        return tensor_check_count(t, 0, err);
    typed_field typed = field_for(t->type, contents);
    if (!tensor_check_count(t, typed.count, err))
        return false;
    return t->type->kind == ELEMENT_BYTES
               ? column_view_tokens(&t->values, typed.items, typed.count, memory, err)
               : tensor_take_elements(t, typed.items, typed.size, memory, err);
}

static bool read_input(const wire_tensor *wire, const ProtobufCBinaryData *raw, arena *memory,
                       input_tensor *t, error *err) {
    t->values.name = span_of(wire->name);
    if (!tensor_set_type(t, span_of(wire->datatype), err) ||
        !tensor_set_shape(t, wire->shape, wire->n_shape, err))
        return false;
    if (!raw)
        return take_contents(t, wire->contents, memory, err);
    if (wire->contents && field_for(t->type, wire->contents).count > 0)
        return fail(err, ERROR_INVALID, "give its contents or raw_input_contents, not both");
    return tensor_take_raw(t, (span){(const char *)raw->data, raw->len}, memory, err);
}

static bool read_sentinel(const Inference__InferParameter *p, id_sentinel *sentinel, error *err) {
    sentinel->is_set = true;
    if (p && p->parameter_choice_case == INFERENCE__INFER_PARAMETER__PARAMETER_CHOICE_INT64_PARAM)
        sentinel->id = (uint64_t)p->int64_param;
    else if (p &&
             p->parameter_choice_case == INFERENCE__INFER_PARAMETER__PARAMETER_CHOICE_UINT64_PARAM)
        sentinel->id = p->uint64_param;
    else if (p &&
             p->parameter_choice_case == INFERENCE__INFER_PARAMETER__PARAMETER_CHOICE_STRING_PARAM)
        sentinel->id = id_of_text(span_of(p->string_param));
    else
        return fail(err, ERROR_INVALID, "expected a string or an integer");
    return true;
}

static bool read_options(const Inference__ModelInferRequest *m, infer_request *r, error *err) {
    for (size_t i = 0; i < m->n_parameters; i++) {
        id_sentinel *sentinel = infer_request_sentinel(r, span_of(m->parameters[i]->key));
        if (sentinel && !read_sentinel(m->parameters[i]->value, sentinel, err))
            return fail_at(err, "parameter %s", m->parameters[i]->key);
    }
    for (size_t i = 0; i < m->n_outputs; i++)
        if (!infer_check_output(span_of(m->outputs[i]->name), err))
            return false;
    return true;
}

bool infer_request_from_message(const Inference__ModelInferRequest *m, arena *memory,
                                infer_request *r, error *err) {
    *r = (infer_request){.model = m->model_name, .version = m->model_version};
    size_t raw_count = m->n_raw_input_contents;
    if (raw_count > 0 && raw_count != m->n_inputs)
        return fail(err, ERROR_INVALID, "there are %zu raw_input_contents for %zu inputs",
                    raw_count, m->n_inputs);
    for (size_t i = 0; i < m->n_inputs; i++) {
        input_tensor *t = infer_request_add_input(r, memory, err);
        if (!t)
            return false;
        if (!read_input(m->inputs[i], raw_count ? &m->raw_input_contents[i] : NULL, memory, t, err))
            return fail_at(err, "input %s", span_printable(t->values.name).text);
    }
    return read_options(m, r, err);
}
