#include "model/settings/internal.h"

#include "base/memory.h"
#include "kernels/formulas/normalization.h"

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

static bool is_one_character(const char *text) {
    size_t size = text[0] ? 1 : 0;
    while (((unsigned char)text[size] & 0xc0) == 0x80)
        size++;
    return size > 0 && text[size] == '\0';
}

/* A shell and unquoted YAML both leave the backslash of \t in place. */
static bool finish_separator(void *value, arena *memory, error *err) {
    (void)memory;
    const char **text = value;
    if (strcmp(*text, "\\t") == 0)
        *text = "\t";
    return strcmp(*text, "auto") == 0 || (is_one_character(*text) && !strchr("\"\r\n", **text)) ||
           fail(err, ERROR_USAGE, "use auto, or one character that is no quote or line break");
}

static bool finish_decimal(void *value, arena *memory, error *err) {
    (void)memory;
    span text = span_of(*(const char **)value);
    return span_is(text, "auto") || span_is(text, ".") || span_is(text, ",") ||
           fail(err, ERROR_USAGE, "use auto, \".\" or \",\"");
}

static const field data_fields[] = {
    {FIELD(data_settings, label, FIELD_TEXT), .fallback = "label"},
    {FIELD(data_settings, weight, FIELD_TEXT)},
    {FIELD(data_settings, count, FIELD_TEXT)},
    {FIELD(data_settings, columns, FIELD_LIST), .max = MOST_NAMED_COLUMNS, .item = &name_item,
     .item_size = sizeof(const char *), .finish = finish_names},
    {FIELD(data_settings, encoding, FIELD_TEXT), .fallback = "utf-8"},
    {FIELD(data_settings, separator, FIELD_TEXT), .fallback = "auto", .finish = finish_separator},
    {FIELD(data_settings, decimal, FIELD_TEXT), .fallback = "auto", .finish = finish_decimal},
    {FIELD(data_settings, negative_sample_rate, FIELD_REAL), .fallback = "1", .min = 1e-6,
     .max = 1},
    {FIELD(data_settings, max_ids, FIELD_COUNT), .fallback = "4096", .min = 1, .max = 1 << 25},
    {FIELD(data_settings, value_rules, FIELD_COUNT), .fallback = "2", .min = FIRST_VALUE_RULES,
     .max = CURRENT_VALUE_RULES},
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

static bool check_outcomes(const data_settings *data, error *err) {
    if (data->weight && strcmp(data->weight, data->label) == 0)
        return fail(err, ERROR_USAGE, "%s is the label, so it cannot be the weight", data->label);
    return !data->count || strcmp(data->count, data->label) != 0 ||
           fail(err, ERROR_USAGE, "%s is the label, so it cannot be the count", data->label);
}

static bool derive(model_settings *s, const model_settings *have, error *err) {
    for (size_t i = 0; i < s->features.count; i++) {
        feature_settings *f = &s->features.items[i];
        if (!feature_settle_transform(f, have ? model_feature(have, f->name) : NULL, err))
            return false;
    }
    train_fill_optimizers(&s->train, &s->model, s->features.count);
    if (!check_outcomes(&s->data, err) || !derive_fields(s, err))
        return false;
    json_t *document = config_to_json(model_settings_fields, s);
    s->json = json_text(document, false, &s->memory, err);
    json_decref(document);
    return s->json != NULL;
}

static model_settings *bind_tree(const model_settings *have, const config_node *root, error *err) {
    model_settings *s = memory_zeroed(1, sizeof *s, err);
    if (s && config_bind(root, model_settings_fields, s, &s->memory, err) &&
        (derive(s, have, err) || fail_at(err, "%s", root->place)))
        return s;
    model_settings_free(s);
    return NULL;
}

static bool normalizes(const network_settings *n) {
    return (n->hidden.count > 0 && (n->batch_norm || n->activation == UNIT_DICE)) ||
           (n->attention.count > 0 && n->attention_units == UNIT_DICE);
}

/* Why a setting cannot act, or NULL if all can. */
static const char *idle_setting(const model_settings *s) {
    const network_settings *n = &s->model;
    if (n->hidden.count == 0 && n->dropout > 0)
        return "model.dropout acts on hidden layers, and model.hidden is empty";
    if (n->hidden.count == 0 && n->batch_norm)
        return "model.batch_norm acts on hidden layers, and model.hidden is empty";
    if (n->hidden.count == 0 && n->attention.count == 0 && n->activation != UNIT_RELU)
        return "model.activation acts on hidden layers, and model.hidden is empty";
    if (n->attention.count == 0 && n->attention_units != n->activation)
        return "model.attention_activation acts on attention layers, and model.attention is empty";
    if (normalizes(n) && s->train.batch_size < LEAST_NORMALIZED_ROWS)
        return "model.batch_norm and `dice` need a train.batch_size of at least 8";
    return NULL;
}

/* A stored model goes on with an idle setting that it already has. */
model_settings *model_settings_bind_over(const model_settings *have, const config_node *root,
                                         error *err) {
    model_settings *s = bind_tree(have, root, err);
    const char *idle = s ? idle_setting(s) : NULL;
    if (!idle || (have && idle == idle_setting(have)))
        return s;
    error_set(err, ERROR_USAGE, "%s: %s", root->place, idle);
    model_settings_free(s);
    return NULL;
}

model_settings *model_settings_bind(const config_node *root, error *err) {
    return model_settings_bind_over(NULL, root, err);
}

static bool has_word(const config_node *map, const char *key, const char *word) {
    const config_node *value = config_find(map, key);
    return value && value->text && strcmp(value->text, word) == 0;
}

static bool assign_if_unnamed(config_node *map, const char *key, const char *value, arena *memory,
                              error *err) {
    if (config_find(map, key) && !has_word(map, key, "auto"))
        return true;
    const char *assignment = arena_format(memory, err, "%s=%s", key, value);
    return assignment && config_assign(map, assignment, memory, err);
}

/* Stored settings name these keys since checkpoint formats 5 and 6. Older ones may leave them out,
 * and then mean what was the default when their weights were trained. */
static bool name_older_defaults(config_node *root, arena *memory, error *err) {
    if (!config_find(config_find(root, "data"), "value_rules") &&
        !(config_assign(root, "data.value_rules=1", memory, err) &&
          config_assign(root, "data.encoding=" NO_ENCODING, memory, err)))
        return false;
    const config_node *features = config_find(root, "features");
    for (config_node *f = features ? features->children : NULL; f; f = f->next)
        if (has_word(f, "type", "number") && !config_find(f, "transform") &&
            !config_assign(f, "transform=none", memory, err))
            return false;
    if (!config_find(root, "model") && !config_assign(root, "model={}", memory, err))
        return false;
    config_node *model = config_find(root, "model");
    return assign_if_unnamed(model, "hidden", "[256, 128]", memory, err) &&
           assign_if_unnamed(model, "target_product", "false", memory, err) &&
           (!has_word(model, "type", "din") ||
            assign_if_unnamed(model, "activation", "dice", memory, err));
}

static config_node *parse_tree(span text, const char *origin, arena *memory, error *err) {
    const field *table = model_settings_fields;
    config_node *root = config_parse(text, origin, memory, err);
    return root && config_check_keys(root, &table, 1, err) ? root : NULL;
}

model_settings *model_settings_of_config(span text, const char *origin, error *err) {
    arena memory = {0};
    const config_node *root = parse_tree(text, origin, &memory, err);
    model_settings *s = root ? model_settings_bind(root, err) : NULL;
    arena_free(&memory);
    return s;
}

model_settings *model_settings_parse(span json, const char *origin, error *err) {
    arena memory = {0};
    config_node *root = parse_tree(json, origin, &memory, err);
    model_settings *s =
        root && name_older_defaults(root, &memory, err) ? bind_tree(NULL, root, err) : NULL;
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
