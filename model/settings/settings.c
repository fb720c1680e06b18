#include "model/settings.h"

#include "base/memory.h"
#include "model/settings/fields.h"

#include <ctype.h>

/* The name goes into Redis keys, between braces. */
bool model_name_check(const char *name, error *err) {
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || (name[length] && strchr("_-.", name[length])))
        length++;
    return (name[length] == '\0' && length <= LONGEST_NAME) ||
           fail(err, ERROR_USAGE, "use at most %d letters, digits, '_', '-' and '.'", LONGEST_NAME);
}

static bool finish_name(void *value, arena *memory, error *err) {
    (void)memory;
    return model_name_check(*(const char **)value, err);
}

static const field data_fields[] = {
    {FIELD(data_settings, label, FIELD_TEXT), .fallback = "label"},
    {FIELD(data_settings, weight, FIELD_TEXT)},
    {FIELD(data_settings, columns, FIELD_LIST), .max = MOST_NAMED_COLUMNS, .item = &name_item,
     .item_size = sizeof(const char *), .finish = finish_names},
    {FIELD(data_settings, negative_sample_rate, FIELD_REAL), .fallback = "1", .min = 1e-6,
     .max = 1},
    {0},
};

const field model_settings_fields[] = {
    {FIELD(model_settings, name, FIELD_TEXT), .fallback = "default", .finish = finish_name},
    {FIELD(model_settings, data, FIELD_SECTION), .fields = data_fields},
    {FIELD(model_settings, features, FIELD_LIST), .required = true, .min = 1, .max = MOST_FEATURES,
     .item = &feature_item, .item_size = sizeof(feature_settings), .finish = finish_features},
    {FIELD(model_settings, model, FIELD_SECTION), .fields = network_fields,
     .finish = finish_network},
    {FIELD(model_settings, train, FIELD_SECTION), .fields = train_fields, .finish = finish_train},
    {0},
};

static bool check_weight(const data_settings *data, error *err) {
    return !data->weight || strcmp(data->weight, data->label) != 0 ||
           fail(err, ERROR_USAGE, "%s is the label, so it cannot be the weight", data->label);
}

static bool derive(model_settings *s, error *err) {
    if (!check_weight(&s->data, err) || !derive_fields(s, err))
        return false;
    json_t *document = config_to_json(model_settings_fields, s);
    s->json = json_text(document, false, &s->memory, err);
    json_decref(document);
    return s->json != NULL;
}

model_settings *model_settings_bind(const config_node *root, error *err) {
    model_settings *s = memory_zeroed(1, sizeof *s, err);
    if (s && config_bind(root, model_settings_fields, s, &s->memory, err) &&
        (derive(s, err) || fail_at(err, "%s", root->place)))
        return s;
    model_settings_free(s);
    return NULL;
}

model_settings *model_settings_parse(span json, const char *origin, error *err) {
    arena memory = {0};
    const field *table = model_settings_fields;
    const config_node *root = config_parse(json, origin, &memory, err);
    model_settings *s =
        root && config_check_keys(root, &table, 1, err) ? model_settings_bind(root, err) : NULL;
    arena_free(&memory);
    return s;
}

model_settings *model_settings_from_json(const json_t *value, error *err) {
    arena memory = {0};
    const char *json = json_text(value, false, &memory, err);
    model_settings *s = json ? model_settings_parse(span_of(json), "settings", err) : NULL;
    arena_free(&memory);
    if (!s && err->kind == ERROR_USAGE)
        err->kind = ERROR_INVALID;
    return s;
}

void model_settings_free(model_settings *s) {
    if (s)
        arena_free(&s->memory);
    free(s);
}
