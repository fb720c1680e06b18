#include "model/settings.h"

#include "base/memory.h"
#include "model/name_range.h"

#include <ctype.h>

enum { LONGEST_NAME = 200, MOST_COLUMNS = 10000, MOST_DENSE_WEIGHTS = 1 << 28 };

static const char *const feature_types[] = {"number", "id", "ids", NULL};
static const char *const transforms[] = {"none", "log", NULL};
static const char *const poolings[] = {"sum", "mean", NULL};
static const char *const architectures[] = {"wide_deep", "deepfm", NULL};
static const char *const optimizers[] = {"adam", "adagrad", NULL};
const char *const precision_names[] = {"fp32", NULL};

/* The name goes into Redis keys, between braces. */
static bool finish_name(void *value, arena *memory, error *err) {
    (void)memory;
    const char *name = *(const char **)value;
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || (name[length] && strchr("_-.", name[length])))
        length++;
    return (name[length] == '\0' && length <= LONGEST_NAME) ||
           fail(err, ERROR_USAGE, "use at most %d letters, digits, '_', '-' and '.'", LONGEST_NAME);
}

static bool finish_columns(void *value, arena *memory, error *err) {
    name_list *list = value;
    void *items = list->items;
    bool ok =
        name_ranges_expand(&items, &list->count, sizeof *list->items, MOST_COLUMNS, memory, err);
    list->items = items;
    return ok;
}

static bool finish_feature(void *value, arena *memory, error *err) {
    (void)memory;
    feature_settings *f = value;
    if (strlen(f->name) > LONGEST_NAME)
        return fail(err, ERROR_USAGE, "a name may have at most %d bytes", LONGEST_NAME);
    if (f->type != FEATURE_NUMBER && f->transform != TRANSFORM_NONE)
        return fail(err, ERROR_USAGE, "%s: only a number has a transform", f->name);
    if (f->type != FEATURE_IDS && (f->pooling != POOLING_SUM || f->separator))
        return fail(err, ERROR_USAGE, "%s: only the type ids has pooling and a separator", f->name);
    if (f->type == FEATURE_IDS && !f->separator)
        f->separator = "|";
    return true;
}

static bool finish_features(void *value, arena *memory, error *err) {
    feature_list *list = value;
    void *items = list->items;
    bool ok =
        name_ranges_expand(&items, &list->count, sizeof *list->items, MOST_FEATURES, memory, err);
    list->items = items;
    return ok;
}

static void set_default(double *value, double fallback) {
    if (isnan(*value))
        *value = fallback;
}

static bool finish_optimizer(void *value, arena *memory, error *err) {
    (void)memory;
    optimizer_settings *o = value;
    if (o->type == OPTIMIZER_ADAM) {
        set_default(&o->lr, 0.001);
        set_default(&o->epsilon, 1e-8);
        set_default(&o->beta1, 0.9);
        set_default(&o->beta2, 0.999);
        return isnan(o->initial_accumulator) ||
               fail(err, ERROR_USAGE, "only adagrad has an initial_accumulator");
    }
    set_default(&o->lr, 0.025);
    set_default(&o->epsilon, 1e-10);
    set_default(&o->initial_accumulator, 3e-5);
    return (isnan(o->beta1) && isnan(o->beta2)) ||
           fail(err, ERROR_USAGE, "only adam has beta1 and beta2");
}

static const field name_item = {.kind = FIELD_TEXT, .required = true};

static const field data_fields[] = {
    {FIELD(data_settings, label, FIELD_TEXT), .fallback = "label"},
    {FIELD(data_settings, weight, FIELD_TEXT)},
    {FIELD(data_settings, columns, FIELD_LIST), .max = MOST_COLUMNS, .item = &name_item,
     .item_size = sizeof(const char *), .finish = finish_columns},
    {0},
};

static const field feature_fields[] = {
    {FIELD(feature_settings, name, FIELD_TEXT), .required = true},
    {FIELD(feature_settings, type, FIELD_CHOICE), .required = true, .choices = feature_types},
    {FIELD(feature_settings, transform, FIELD_CHOICE), .choices = transforms},
    {FIELD(feature_settings, pooling, FIELD_CHOICE), .choices = poolings},
    {FIELD(feature_settings, separator, FIELD_TEXT)},
    {0},
};

static const field feature_item = {
    .kind = FIELD_SECTION, .required = true, .fields = feature_fields, .finish = finish_feature};

static const field width_item = {.kind = FIELD_COUNT, .required = true, .min = 1, .max = 16384};

static const field network_fields[] = {
    {FIELD(network_settings, type, FIELD_CHOICE), .fallback = "deepfm", .choices = architectures},
    {FIELD(network_settings, dim, FIELD_COUNT), .fallback = "16", .min = 1, .max = 1024},
    {FIELD(network_settings, hidden, FIELD_LIST), .fallback = "[256, 128]", .min = 1, .max = 32,
     .item = &width_item, .item_size = sizeof(uint32_t)},
    {0},
};

#define OPTIMIZER_FIELDS(default_type)                                                             \
    {                                                                                              \
        {FIELD(optimizer_settings, type, FIELD_CHOICE), .fallback = (default_type),                \
         .choices = optimizers},                                                                   \
            {FIELD(optimizer_settings, lr, FIELD_REAL), .max = 1000},                              \
            {FIELD(optimizer_settings, epsilon, FIELD_REAL), .min = 1e-30, .max = 1},              \
            {FIELD(optimizer_settings, beta1, FIELD_REAL), .max = 0.999999},                       \
            {FIELD(optimizer_settings, beta2, FIELD_REAL), .max = 0.999999},                       \
            {FIELD(optimizer_settings, initial_accumulator, FIELD_REAL), .max = 1e6}, {0},         \
    }

static const field dense_optimizer_fields[] = OPTIMIZER_FIELDS("adam");
static const field embedding_optimizer_fields[] = OPTIMIZER_FIELDS("adagrad");

static const field train_fields[] = {
    {FIELD(train_settings, batch_size, FIELD_COUNT), .fallback = "256", .min = 1, .max = 1 << 18},
    {FIELD(train_settings, micro_batches, FIELD_COUNT), .fallback = "1", .min = 1, .max = 1},
    {FIELD(train_settings, epochs, FIELD_COUNT), .fallback = "1", .min = 1, .max = 100000},
    {FIELD(train_settings, seed, FIELD_COUNT), .fallback = "1", .max = UINT32_MAX},
    {FIELD(train_settings, precision, FIELD_CHOICE), .choices = precision_names},
    {FIELD(train_settings, optimizer, FIELD_SECTION), .fields = dense_optimizer_fields,
     .finish = finish_optimizer},
    {FIELD(train_settings, embedding_optimizer, FIELD_SECTION),
     .fields = embedding_optimizer_fields, .finish = finish_optimizer},
    {0},
};

const field model_settings_fields[] = {
    {FIELD(model_settings, name, FIELD_TEXT), .fallback = "default", .finish = finish_name},
    {FIELD(model_settings, data, FIELD_SECTION), .fields = data_fields},
    {FIELD(model_settings, features, FIELD_LIST), .required = true, .min = 1, .max = MOST_FEATURES,
     .item = &feature_item, .item_size = sizeof(feature_settings), .finish = finish_features},
    {FIELD(model_settings, model, FIELD_SECTION), .fields = network_fields},
    {FIELD(model_settings, train, FIELD_SECTION), .fields = train_fields},
    {0},
};

static bool list_fields(model_settings *s, error *err) {
    s->fields.items = arena_allocate(&s->memory, s->features.count, sizeof *s->fields.items, err);
    if (!s->fields.items)
        return false;
    for (size_t i = 0; i < s->features.count; i++) {
        const feature_settings *f = &s->features.items[i];
        if (strcmp(f->name, s->data.label) == 0)
            return fail(err, ERROR_USAGE, "%s is the label, so it cannot be a feature", f->name);
        if (f->type == FEATURE_NUMBER)
            s->number_count++;
        else
            s->fields.items[s->fields.count++] = f;
    }
    return true;
}

static bool check_size(const model_settings *s, error *err) {
    size_t width = s->fields.count * s->model.dim + s->number_count, weights = 0;
    for (size_t i = 0; i < s->model.hidden.count; i++) {
        weights += width * s->model.hidden.items[i];
        width = s->model.hidden.items[i];
    }
    return weights <= MOST_DENSE_WEIGHTS ||
           fail(err, ERROR_USAGE, "model.dim and model.hidden make %zu weights; the limit is %d",
                weights, MOST_DENSE_WEIGHTS);
}

static bool check_weight(const data_settings *data, error *err) {
    return !data->weight || strcmp(data->weight, data->label) != 0 ||
           fail(err, ERROR_USAGE, "%s is the label, so it cannot be the weight", data->label);
}

static bool derive(model_settings *s, error *err) {
    if (!check_weight(&s->data, err) || !list_fields(s, err) || !check_size(s, err))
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
