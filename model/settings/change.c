/* Which settings may change under existing weights, and laying a config over theirs. */
#include "model/settings/internal.h"

#define SAME_LIST(a, b)                                                                            \
    ((a).count == (b).count &&                                                                     \
     ((a).count == 0 || memcmp((a).items, (b).items, (a).count * sizeof *(a).items) == 0))

static bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_words(name_list a, name_list b) {
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (!same_text(a.items[i], b.items[i]))
            return false;
    return a.count == b.count && !a.items == !b.items;
}

static bool same_name(const feature_settings *a, const feature_settings *b) {
    return a && b ? strcmp(a->name, b->name) == 0 : a == b;
}

static bool same_parts(const feature_settings *a, const feature_settings *b) {
    for (size_t i = 0; a->of.count == b->of.count && i < a->of.count; i++)
        if (!same_name(a->crossed[i], b->crossed[i]))
            return false;
    return a->of.count == b->of.count;
}

typedef struct {
    const char *key;
    bool same;
} comparison;

/* The list ends with a NULL key. */
static const char *first_difference(const comparison *c) {
    while (c->key && c->same)
        c++;
    return c->key;
}

static const char *different_table(const table_settings *a, const table_settings *b) {
    return first_difference((comparison[]){
        {"table", strcmp(a->name, b->name) == 0},
        {"table, which only the wide part has read and so has no vectors", a->dim || !b->dim},
        {"dim", a->dim == b->dim},
        {"hash_size", a->hash_size == b->hash_size},
        {0},
    });
}

static const char *different_feature(const model_settings *have, const feature_settings *a,
                                     const model_settings *want, const feature_settings *b,
                                     feature_leeway leeway) {
    const char *key = first_difference((comparison[]){
        {"name", same_name(a, b)},
        {"type", a->type == b->type},
        {"transform", a->transform == b->transform},
        {"scale", a->factor == b->factor},
        {"verbatim", a->verbatim == b->verbatim},
        {"pooling", a->pooling == b->pooling},
        {"use", a->use == b->use},
        {"boundaries", SAME_LIST(a->boundaries, b->boundaries)},
        {"target", same_name(a->attends, b->attends)},
        {"attention", !a->attends || same_text(feature_attention(a), feature_attention(b))},
        {"`of`", same_parts(a, b)},
        {"context", leeway == MORE_FEATURES || a->context == b->context},
        {"max_length", leeway != SAME_ENCODING || a->max_length == b->max_length},
        {"serve_as", leeway != SAME_ENCODING || same_text(a->serve_as, b->serve_as)},
        {"`missing`", leeway != SAME_ENCODING || same_words(a->missing, b->missing)},
        {"separator", leeway != SAME_ENCODING || same_text(a->separator, b->separator) ||
                          have->data.value_rules == FIRST_VALUE_RULES},
        {"weights", leeway != SAME_ENCODING || same_text(a->weights, b->weights)},
        {0},
    });
    if (key || !feature_field(a))
        return key;
    return different_table(&have->tables.items[feature_field(a)->table_number],
                           &want->tables.items[feature_field(b)->table_number]);
}

static const char *different_shape(const model_settings *have, const model_settings *want) {
    const network_settings *a = &have->model, *b = &want->model;
    return first_difference((comparison[]){
        {"data.value_rules", have->data.value_rules == want->data.value_rules},
        {"train.optimizer.type", have->train.optimizer.type == want->train.optimizer.type},
        {"train.embedding_optimizer.type",
         have->train.embedding_optimizer.type == want->train.embedding_optimizer.type},
        {"model.type", a->type == b->type},
        {"model.dim", a->dim == b->dim},
        {"model.hidden", SAME_LIST(a->hidden, b->hidden)},
        {"model.activation", a->activation == b->activation},
        {"model.batch_norm", a->batch_norm == b->batch_norm},
        {"model.attention", SAME_LIST(a->attention, b->attention)},
        {"model.attention_activation", a->attention_units == b->attention_units},
        {"model.target_product", a->target_product == b->target_product},
        {"model.bottom", SAME_LIST(a->bottom, b->bottom)},
        {"model.cross_layers", a->cross_layers == b->cross_layers},
        {"model.cross_rank", a->cross_rank == b->cross_rank},
        {"model.structure", a->structure == b->structure},
        {0},
    });
}

static bool has_the_same_features(const model_settings *have, const model_settings *want,
                                  feature_leeway leeway, error *err) {
    if (have->features.count != want->features.count)
        return fail(err, ERROR_USAGE, "the number of features differs");
    for (size_t i = 0; i < have->features.count; i++) {
        const feature_settings *a = &have->features.items[i], *b = &want->features.items[i];
        const char *key = different_feature(have, a, want, b, leeway);
        if (key)
            return fail(err, ERROR_USAGE, "feature %zu (%s) differs in its %s", i + 1, b->name,
                        key);
    }
    return true;
}

static bool keeps_every_feature(const model_settings *have, const model_settings *want,
                                error *err) {
    for (size_t i = 0; i < have->features.count; i++) {
        const feature_settings *a = &have->features.items[i], *b = model_feature(want, a->name);
        if (!b)
            return fail(err, ERROR_USAGE,
                        "the feature %s is missing, and features can only be added", a->name);
        const char *key = different_feature(have, a, want, b, MORE_FEATURES);
        if (key)
            return fail(err, ERROR_USAGE, "the feature %s differs in its %s", a->name, key);
    }
    return true;
}

bool model_settings_fit(const model_settings *have, const model_settings *want,
                        feature_leeway leeway, error *err) {
    const char *difference = different_shape(have, want);
    if (!difference && leeway == SAME_ENCODING && have->data.max_ids != want->data.max_ids)
        difference = "data.max_ids";
    if (difference)
        return fail(err, ERROR_USAGE, "%s differs", difference);
    return leeway == MORE_FEATURES ? keeps_every_feature(have, want, err)
                                   : has_the_same_features(have, want, leeway, err);
}

static const config_node *type_of(const config_node *root, const char *section, const char *part) {
    const config_node *node = config_find(root, section);
    return config_find(part ? config_find(node, part) : node, "type");
}

/* Asked before merging, which would mix one type's keys into another's. */
static bool same_type(const config_node *base, const config_node *config, const char *section,
                      const char *part, error *err) {
    const config_node *have = type_of(base, section, part), *want = type_of(config, section, part);
    return !want || !want->text || strcmp(have->text, want->text) == 0 ||
           fail(err, ERROR_USAGE, "%s%s%s.type differs", section, part ? "." : "",
                part ? part : "");
}

model_settings *model_settings_override(const model_settings *have, const config_node *config,
                                        feature_leeway leeway, const char *advice, error *err) {
    arena memory = {0};
    config_node *root = config_parse(span_of(have->json), "the model's settings", &memory, err);
    bool fits = !root || (same_type(root, config, "model", NULL, err) &&
                          same_type(root, config, "train", "optimizer", err) &&
                          same_type(root, config, "train", "embedding_optimizer", err));
    model_settings *merged = root && fits && config_merge(root, config, &memory, err)
                                 ? model_settings_bind_over(have, root, err)
                                 : NULL;
    arena_free(&memory);
    if (fits && (!merged || model_settings_fit(have, merged, leeway, err)))
        return merged;
    error_set(err, ERROR_USAGE, "the config does not fit the model's weights: %s; %s", err->message,
              advice);
    model_settings_free(merged);
    return NULL;
}
