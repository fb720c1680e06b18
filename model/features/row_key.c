#include "model/features/row_key.h"

#include "model/features/derived_ids.h"
#include "model/features/values.h"

/* Of a table's features, one that takes ids if there is any. */
static const feature_settings *feature_of_table(const model_settings *s, uint32_t table) {
    const feature_settings *found = NULL;
    for (size_t i = 0; i < s->fields.count; i++)
        if (s->fields.items[i]->table_number == table && !(found && feature_is_given_ids(found)))
            found = s->fields.items[i];
    return found;
}

static void suggest_feature(const model_settings *s, const char *name, error *err) {
    const char *nearest = NULL;
    for (size_t i = 0; i < s->features.count; i++) {
        const feature_settings *f = &s->features.items[i];
        if (feature_is_given_ids(f) &&
            (!nearest || span_distance(span_of(name), span_of(f->name)) <
                             span_distance(span_of(name), span_of(nearest))))
            nearest = f->name;
    }
    if (nearest)
        error_append(err, "; the nearest feature that takes ids is \"%s\"", nearest);
    else
        error_append(err, "; no feature of this model takes ids");
}

static const feature_settings *feature_named(const model_settings *s, const char *name,
                                             error *err) {
    const feature_settings *f = model_feature(s, name);
    if (!f)
        f = feature_of_table(s, model_table_number(s, name));
    for (size_t i = 0; !f && i < s->features.count; i++)
        if (span_is_any_case(span_of(name), s->features.items[i].name))
            f = &s->features.items[i];
    if (f && feature_is_given_ids(f))
        return f;
    if (f)
        error_set(err, ERROR_INVALID, "%s is a %s, so it is given no ids", f->name,
                  f->type == FEATURE_CROSS ? "cross" : "number");
    else
        error_set(err, ERROR_INVALID, "the model has no feature or table \"%s\"",
                  span_printable(span_of(name)).text);
    suggest_feature(s, name, err);
    return NULL;
}

bool model_row_key(const model_settings *s, const char *feature_or_table, span id_text,
                   row_key *key, error *err) {
    const feature_settings *f = feature_named(s, feature_or_table, err);
    token text = token_of(id_text);
    column values = column_of_token(&text);
    uint64_t id;
    bool present;
    value_rules rules;
    if (!f || !value_rules_init(&rules, &s->data, f, err))
        return false;
    /* The id may have got its row before `missing` named it, or through another feature. */
    rules.missing_count = 0;
    if (!value_as_id(&rules, &values, 0, &id, &present, err))
        return false;
    if (!present)
        return fail(err, ERROR_INVALID, "an empty id is a missing value, which has no row");
    uint32_t hash_size = s->tables.items[f->table_number].hash_size;
    *key = (row_key){hash_size > 0 ? hashed_id(id, hash_size) : id, f->table_number};
    return true;
}
