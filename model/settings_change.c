/* Which settings may change under existing weights, and laying a config over theirs. */
#include "model/settings.h"

static bool same_feature(const feature_settings *a, const feature_settings *b) {
    return strcmp(a->name, b->name) == 0 && a->type == b->type && a->transform == b->transform &&
           a->pooling == b->pooling;
}

static const char *different_shape(const model_settings *a, const model_settings *b) {
    if (a->model.type != b->model.type)
        return "model.type";
    if (a->model.dim != b->model.dim)
        return "model.dim";
    if (a->model.hidden.count != b->model.hidden.count ||
        memcmp(a->model.hidden.items, b->model.hidden.items,
               a->model.hidden.count * sizeof(uint32_t)) != 0)
        return "model.hidden";
    if (a->train.optimizer.type != b->train.optimizer.type)
        return "train.optimizer.type";
    if (a->train.embedding_optimizer.type != b->train.embedding_optimizer.type)
        return "train.embedding_optimizer.type";
    return a->features.count != b->features.count ? "the number of features" : NULL;
}

bool model_settings_fit(const model_settings *have, const model_settings *want, error *err) {
    const char *difference = different_shape(have, want);
    if (difference)
        return fail(err, ERROR_USAGE, "%s differs", difference);
    for (size_t i = 0; i < have->features.count; i++)
        if (!same_feature(&have->features.items[i], &want->features.items[i]))
            return fail(err, ERROR_USAGE, "feature %zu (%s) differs", i + 1,
                        want->features.items[i].name);
    return true;
}

static const config_node *optimizer_type(const config_node *root, const char *optimizer) {
    return config_find(config_find(config_find(root, "train"), optimizer), "type");
}

/* Asked before merging, which would mix one optimizer's keys into another's. */
static bool same_optimizer(const config_node *base, const config_node *config,
                           const char *optimizer, error *err) {
    const config_node *have = optimizer_type(base, optimizer);
    const config_node *want = optimizer_type(config, optimizer);
    return !want || !want->text || strcmp(have->text, want->text) == 0 ||
           fail(err, ERROR_USAGE, "train.%s.type differs", optimizer);
}

model_settings *model_settings_override(const model_settings *have, const config_node *config,
                                        const char *advice, error *err) {
    arena memory = {0};
    config_node *root = config_parse(span_of(have->json), "the model's settings", &memory, err);
    bool fits = !root || (same_optimizer(root, config, "optimizer", err) &&
                          same_optimizer(root, config, "embedding_optimizer", err));
    model_settings *merged = root && fits && config_merge(root, config, &memory, err)
                                 ? model_settings_bind(root, err)
                                 : NULL;
    arena_free(&memory);
    if (fits && (!merged || model_settings_fit(have, merged, err)))
        return merged;
    error_set(err, ERROR_USAGE, "the config does not fit the model's weights: %s; %s", err->message,
              advice);
    model_settings_free(merged);
    return NULL;
}
