#include "model/features/json_values.h"

#include "base/memory.h"
#include "model/features/values.h"

#include <assert.h>

static bool put_weight(column *c, size_t index, float weight, arena *memory, error *err) {
    float *weights = arena_make_room(memory, (float *)c->id_weights, index, sizeof *weights, err);
    if (weights)
        weights[index] = weight;
    c->id_weights = weights;
    return weights != NULL;
}

static bool add_weighted(column *c, token value, float weight, arena *memory, error *err) {
    size_t first = c->id_weights ? c->count : 0;
    for (size_t i = first; (c->id_weights || weight != 1.0f) && i <= c->count; i++)
        if (!put_weight(c, i, i < c->count ? 1.0f : weight, memory, err))
            return false;
    token *tokens = arena_make_room(memory, (token *)c->tokens, c->count, sizeof *tokens, err);
    if (!tokens)
        return false;
    tokens[c->count++] = value;
    c->tokens = tokens;
    return true;
}

bool column_add_token(column *c, token value, arena *memory, error *err) {
    return add_weighted(c, value, 1.0f, memory, err);
}

bool json_scan_weighted_id(json_scanner *s, token *id, float *weight, error *err) {
    span key;
    json_scalar scalar;
    if (!json_scan_key(s, &key, err))
        return false;
    *id = token_of(key);
    int next = json_scan_peek(s);
    if (next == '{' || next == '[' || next == '"')
        return fail(err, ERROR_INVALID,
                    "an object is a value only with a number for each id, which \"%s\" lacks "
                    "(flatten it)",
                    span_printable(key).text);
    return json_scan_scalar(s, &scalar, err) &&
           value_as_id_weight(&(column){.tokens = &scalar.value, .count = 1}, 0, weight, err);
}

bool json_scan_id(json_scanner *s, span *id, error *err) {
    int next = json_scan_peek(s);
    size_t start = s->at;
    json_scalar scalar = {.kind = JSON_SCALAR_BOOLEAN};
    if (next != '{' && next != '[' && !json_scan_scalar(s, &scalar, err))
        return false;
    if (scalar.kind == JSON_SCALAR_BOOLEAN || scalar.kind == JSON_SCALAR_REAL) {
        s->at = start;
        return json_scan_refuse(s, "a string or an integer", err);
    }
    *id = token_text(scalar.value);
    return true;
}

typedef struct {
    json_scanner *in;
    column *values;
} value_list;

static bool read_value(void *context, error *err) {
    value_list *list = context;
    int next = json_scan_peek(list->in);
    if (next == '{' || next == '[')
        return fail(err, ERROR_INVALID, "a nested %s is not a value (flatten it)",
                    next == '{' ? "object" : "array");
    json_scalar scalar;
    return json_scan_scalar(list->in, &scalar, err) &&
           column_add_token(list->values, scalar.value, list->in->memory, err);
}

static bool read_weighted_id(void *context, error *err) {
    value_list *list = context;
    token id;
    float weight;
    return json_scan_weighted_id(list->in, &id, &weight, err) &&
           add_weighted(list->values, id, weight, list->in->memory, err);
}

bool json_scan_values(json_scanner *s, column *c, error *err) {
    value_list list = {s, c};
    if (json_scan_take(s, '{'))
        return json_scan_items(s, '}', read_weighted_id, &list, err);
    return json_scan_take(s, '[') ? json_scan_items(s, ']', read_value, &list, err)
                                  : read_value(&list, err);
}

static bool make_one_example(column *c, arena *memory, error *err) {
    uint32_t *length = arena_allocate(memory, 1, sizeof *length, err);
    if (!length)
        return false;
    *length = (uint32_t)c->count;
    c->lengths = length;
    c->length_count = 1;
    return true;
}

/* Columns gather on the stack, so that most events move them to the arena once. */
enum { FEATURES_AT_ONCE = 64 };

typedef struct {
    json_scanner *in;
    bool shared;
    columns *out;
    size_t count;
    column features[FEATURES_AT_ONCE];
} feature_object;

static bool keep_features(feature_object *o, error *err) {
    columns *out = o->out;
    size_t total = out->feature_count + o->count;
    column *features = (column *)out->features;
    if (o->count == 0)
        return true;
    if (out->feature_count == 0 || total > power_of_two_from(out->feature_count)) {
        features = arena_allocate(o->in->memory, power_of_two_from(total), sizeof *features, err);
        if (!features)
            return false;
        if (out->feature_count > 0)
            memcpy(features, out->features, out->feature_count * sizeof *features);
    }
    memcpy(features + out->feature_count, o->features, o->count * sizeof *features);
    out->features = features;
    out->feature_count = total;
    o->count = 0;
    return true;
}

static bool read_one_value(json_scanner *in, column *c, error *err) {
    json_scalar scalar;
    token *value = json_scan_scalar(in, &scalar, err)
                       ? arena_allocate(in->memory, 1, sizeof *value, err)
                       : NULL;
    if (value)
        *value = scalar.value;
    c->tokens = value;
    c->count = 1;
    return value != NULL;
}

static bool read_feature(void *context, error *err) {
    feature_object *o = context;
    column *c = &o->features[o->count++];
    *c = (column){.kind = VALUES_TOKENS, .shared = o->shared};
    if (!json_scan_key(o->in, &c->name, err))
        return false;
    int next = json_scan_peek(o->in);
    bool ok = next == '[' || next == '{'
                  ? json_scan_values(o->in, c, err) && make_one_example(c, o->in->memory, err)
                  : read_one_value(o->in, c, err);
    if (!ok)
        return fail_at(err, "feature %s", span_printable(c->name).text);
    return o->count < FEATURES_AT_ONCE || keep_features(o, err);
}

bool json_scan_features(json_scanner *s, const char *key, bool shared, columns *out, error *err) {
    feature_object o;
    o.in = s;
    o.shared = shared;
    o.out = out;
    o.count = 0;
    if (json_scan_take(s, '{'))
        return json_scan_items(s, '}', read_feature, &o, err) && keep_features(&o, err);
    if (json_scan_null(s))
        return true;
    const char *expected =
        arena_format(s->memory, err, "an object of names and values as \"%s\"", key);
    return expected && json_scan_refuse(s, expected, err);
}

static const char *nearest_key(const json_keys *keys, span name) {
    const char *nearest = keys->names[0];
    for (unsigned i = 1; i < keys->count; i++)
        if (span_distance(name, span_of(keys->names[i])) < span_distance(name, span_of(nearest)))
            nearest = keys->names[i];
    return nearest;
}

static bool claim_key(json_keys *keys, span name, unsigned *key, error *err) {
    assert(keys->count <= 32);
    *key = 0;
    while (*key < keys->count && !span_is(name, keys->names[*key]))
        ++*key;
    if (*key == keys->count)
        return fail(err, ERROR_INVALID, "unknown key \"%s\"; the nearest is \"%s\" (%s)",
                    span_printable(name).text, nearest_key(keys, name), keys->hint);
    if (json_keys_have(keys, *key))
        return fail(err, ERROR_INVALID, "the key \"%s\" is repeated", keys->names[*key]);
    keys->seen |= 1U << *key;
    return true;
}

bool json_scan_known_key(json_scanner *s, json_keys *keys, unsigned *key, error *err) {
    json_scan_peek(s);
    size_t start = s->at;
    span name;
    if (!json_scan_key(s, &name, err))
        return false;
    if (claim_key(keys, name, key, err))
        return true;
    s->at = start;
    return false;
}

bool json_scan_document(json_scanner *s, json_item_reader *read_member, void *context, error *err) {
    if (s->text.size > UINT32_MAX)
        return fail(err, ERROR_INVALID, "the text must be smaller than 4 GiB");
    s->at = s->text.size - without_byte_order_mark(s->text).size;
    return (json_scan_object(s, read_member, context, err) &&
            (json_scan_peek(s) == JSON_SCAN_END ||
             json_scan_refuse(s, "nothing after the object", err))) ||
           fail_at(err, "byte %zu", s->at);
}
