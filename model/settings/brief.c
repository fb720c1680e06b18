/* Settings as the first release wrote them. Its clients refuse any key that they do not know. */
#include "model/settings.h"

#include "base/memory.h"

static bool is_first_release_key(const char *key) {
    static const char *const keys[] = {"name",
                                       "data",
                                       "label",
                                       "weight",
                                       "columns",
                                       "features",
                                       "type",
                                       "transform",
                                       "pooling",
                                       "separator",
                                       "model",
                                       "dim",
                                       "hidden",
                                       "train",
                                       "batch_size",
                                       "micro_batches",
                                       "epochs",
                                       "seed",
                                       "precision",
                                       "optimizer",
                                       "lr",
                                       "epsilon",
                                       "beta1",
                                       "beta2",
                                       "initial_accumulator",
                                       "embedding_optimizer"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

static void drop_later_keys(json_t *value) {
    for (size_t i = 0; i < json_array_size(value); i++)
        drop_later_keys(json_array_get(value, i));
    for (void *at = json_object_iter(value), *next; at; at = next) {
        next = json_object_iter_next(value, at);
        if (is_first_release_key(json_object_iter_key(at)))
            drop_later_keys(json_object_iter_value(at));
        else
            json_object_del(value, json_object_iter_key(at));
    }
}

/* No client needs to know these, and those of the second release would refuse them too. */
static json_t *for_clients(const model_settings *s) {
    model_settings plain = *s;
    plain.train.admit_memory = plain.train.expire_after = plain.train.admit_after = 0;
    plain.model.attention_activation = NULL;
    json_t *document = config_to_json(model_settings_fields, &plain);
    json_t *features = json_object_get(document, "features");
    for (size_t i = 0; i < json_array_size(features); i++) {
        json_object_del(json_array_get(features, i), "attention");
        json_object_del(json_array_get(features, i), "scale");
    }
    return document;
}

const char *model_settings_brief(const model_settings *s, arena *memory) {
    error unfit;
    json_t *document = for_clients(s);
    const char *full = json_text(document, false, memory, &unfit);
    drop_later_keys(document);
    const char *brief = json_text(document, false, memory, &unfit);
    model_settings *read = brief ? model_settings_parse(span_of(brief), "settings", &unfit) : NULL;
    bool means_the_same = read && full && strcmp(read->json, full) == 0;
    model_settings_free(read);
    json_decref(document);
    return means_the_same ? brief : full ? full : s->json;
}
