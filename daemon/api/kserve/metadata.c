#include "daemon/api/kserve/metadata.h"

/* Clients of servers that number their versions send "1" by habit. */
static bool check_served(const served_model *s, const version *v, const char *model_name,
                         const char *version_name, error *err) {
    if (!served_model_check_name(s, model_name, err))
        return false;
    span asked = span_of(version_name);
    return asked.size == 0 || span_is(asked, "1") || span_is(asked, v->record.name) ||
           fail(err, ERROR_NOT_FOUND, "version \"%s\" is not serving, but \"%s\" is; name none",
                span_printable(asked).text, v->record.name);
}

bool check_model_ready(served_model *s, const char *model_name, const char *version_name,
                       error *err) {
    version *v = serving_acquire(s);
    bool served = check_served(s, v, model_name, version_name, err);
    serving_release(s, v);
    return served;
}

/* Two features may have the same column of weights. */
static bool add_input(model_metadata *out, tensor_metadata input, arena *memory, error *err) {
    for (size_t i = 0; i < out->input_count; i++)
        if (strcmp(out->inputs[i].name, input.name) == 0)
            return true;
    input.name = arena_copy(memory, span_of(input.name), err);
    out->inputs[out->input_count++] = input;
    return input.name != NULL;
}

static bool describe_version(const version *v, arena *memory, model_metadata *out, error *err) {
    const feature_list *features = &v->model->settings->features;
    *out = (model_metadata){
        .version = arena_copy(memory, span_of(v->record.name), err),
        .inputs = arena_allocate(memory, 2 * features->count, sizeof *out->inputs, err),
        .output = {OUTPUT_NAME, OUTPUT_TYPE, 1}};
    if (!out->version || !out->inputs)
        return false;
    for (size_t i = 0; i < features->count; i++) {
        const feature_settings *f = &features->items[i];
        if (!feature_has_column(f, false))
            continue;
        tensor_metadata own = {f->name, f->type == FEATURE_NUMBER ? "FP32" : "BYTES",
                               feature_is_list(f) ? 2 : 1};
        bool has_more = f->weights && !model_feature(v->model->settings, f->weights);
        if (!add_input(out, own, memory, err) ||
            (has_more &&
             !add_input(out, (tensor_metadata){f->weights, "FP32", own.rank}, memory, err)))
            return false;
    }
    return true;
}

bool describe_model(served_model *s, const char *model_name, const char *version_name,
                    arena *memory, model_metadata *out, error *err) {
    version *v = serving_acquire(s);
    bool ok =
        check_served(s, v, model_name, version_name, err) && describe_version(v, memory, out, err);
    serving_release(s, v);
    return ok;
}
