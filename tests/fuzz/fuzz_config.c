/* What people type: a config, a --set, a Redis URL or a time. */
#include "base/time_text.h"
#include "daemon/net/redis/url.h"
#include "tests/fuzz/harness.h"

#define CONFIG "features: [{name: item, type: id}, {name: price, type: number}]"

/* Settings are stored as their JSON, so that must give the same ones again. */
static bool bind_twice(const config_node *root, error *err) {
    model_settings *first = root ? model_settings_bind(root, err) : NULL;
    if (!first)
        return false;
    model_settings *second = model_settings_parse(span_of(first->json), "stored", err);
    require(second != NULL, err->message);
    require(strcmp(first->json, second->json) == 0, "stored settings come back the same");
    model_settings_free(first);
    model_settings_free(second);
    return true;
}

static bool parse(unsigned choice, span bytes, arena *memory, error *err) {
    const char *text = arena_copy(memory, bytes, err);
    switch (choice % 4) {
    case 0:
        return bind_twice(config_parse(bytes, "typed", memory, err), err);
    case 1: {
        config_node *root = config_parse(span_of(CONFIG), "config", memory, err);
        return config_assign(root, text, memory, err) && bind_twice(root, err);
    }
    case 2:
        return redis_url_parse(text, memory, &(redis_url){0}, err);
    default:
        return time_parse(text, UINT64_C(1) << 40, &(uint64_t){0}, err);
    }
}

void fuzz(unsigned choice, span bytes, arena *memory) {
    error err = {0};
    if (!parse(choice, bytes, memory, &err))
        require_refusal(&err);
}
