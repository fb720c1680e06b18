/* The settings that travel with a model: the config's name, data, features, model and train. */
#pragma once

#include "model/settings/features.h"
#include "model/settings/network.h"
#include "model/settings/train.h"

/* What values mean; docs/values.md has both. A model keeps the rules that it began with. */
enum { FIRST_VALUE_RULES = 1, CURRENT_VALUE_RULES = 2 };

/* As data.encoding: text is not decoded, as it was not for models of the first value rules. */
#define NO_ENCODING "bytes"

typedef struct {
    const char *label;
    const char *weight; /* may be NULL */
    const char *count;  /* may be NULL */
    name_list columns;  /* of files without a header, ranges expanded; may be empty */
    const char *encoding;
    const char *separator; /* "auto", or one character */
    const char *decimal;   /* "auto", "." or "," */
    double negative_sample_rate;
    uint32_t max_ids; /* in the lists and crosses of one example that is to be learned */
    uint32_t value_rules;
} data_settings;

typedef struct {
    const char *name;
    uint32_t dim;       /* 0 if only the wide part reads it */
    uint32_t hash_size; /* 0 for a row for every id */
    bool verbatim;
} table_settings;

typedef CONFIG_LIST(const feature_settings *) feature_order;

typedef struct {
    const char *name;
    data_settings data;
    feature_list features; /* ranges expanded */
    network_settings model;
    train_settings train;

    /* Derived. An example holds the features in these orders, which are the config's except that:
     * - `fields`, all that give ids, has context first, and within each half the crosses last;
     * - `numbers` has those of the deep part alone first, and those of the wide part alone last. */
    feature_order fields, numbers;
    CONFIG_LIST(table_settings) tables;
    uint32_t widest_dim;
    const char *json; /* the config's sections with defaults filled in, as checkpoints store it */
    arena memory;
} model_settings;

/* The config's keys that belong to a model. */
extern const field model_settings_fields[];

/* model_settings_parse reads what any release has stored, and the other two read a config. All
 * return NULL on failure, and copy all that they keep. `origin` names the text in errors. */
model_settings *model_settings_bind(const config_node *root, error *err);
model_settings *model_settings_of_config(span text, const char *origin, error *err);
model_settings *model_settings_parse(span json, const char *origin, error *err);

/* From a stored document, whose faults are ERROR_INVALID: they are not the command line's. */
model_settings *model_settings_from_json(const json_t *value, error *err);

void model_settings_free(model_settings *s);

/* NULL if there is none of that name. */
const feature_settings *model_feature(const model_settings *s, const char *name);

#define NO_TABLE UINT32_MAX
uint32_t model_table_number(const model_settings *s, const char *name);

typedef enum {
    SAME_ENCODING, /* for a model that is open, whose encoders are at work */
    SAME_FEATURES, /* the keys that only say how values are read may differ */
    MORE_FEATURES, /* as SAME_FEATURES, and features may be added anywhere in the list */
} feature_leeway;

/* Checks that weights made under `have` mean the same under `want`: the same features, architecture
 * and kinds of optimizer. The error, an ERROR_USAGE, names the first difference. */
bool model_settings_fit(const model_settings *have, const model_settings *want,
                        feature_leeway leeway, error *err);

/* The settings of existing weights with a config laid over them. The result must fit; if it does
 * not, the error ends in `advice`. */
model_settings *model_settings_override(const model_settings *have, const config_node *config,
                                        feature_leeway leeway, const char *advice, error *err);

bool model_name_check(const char *name, error *err);
