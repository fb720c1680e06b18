#include "model/features/json_event.h"

#include "base/memory.h"
#include "model/features/json_scanner.h"

typedef enum {
    KEY_LABEL,
    KEY_FEATURES,
    KEY_WEIGHT,
    KEY_BATCH_ID,
    KEY_IMPRESSION,
    KEY_CLICK,
    KEY_COUNT
} event_key;

static const char *const key_names[KEY_COUNT] = {"label",    "features",   "weight",
                                                 "batch_id", "impression", "click"};

typedef struct {
    json_scanner in;
    json_event *event;
    bool seen[KEY_COUNT];
    column *features;
} parser;

/* Returns `items`, or a copy with room for one more. Room doubles, so the count tells when. */
static void *make_room(void *items, size_t count, size_t size, arena *memory, error *err) {
    if ((count & (count - 1)) != 0)
        return items;
    void *larger = arena_allocate(memory, size_max(2 * count, 1), size, err);
    return larger && count > 0 ? memcpy(larger, items, count * size) : larger;
}

typedef struct {
    json_scanner *in;
    column *values;
} value_list;

static bool append_value(void *list, error *err) {
    json_scanner *in = ((value_list *)list)->in;
    column *c = ((value_list *)list)->values;
    int next = json_scan_peek(in);
    if (next == '{' || next == '[')
        return fail(err, ERROR_INVALID, "a nested %s is not a value (flatten it)",
                    next == '{' ? "object" : "array");
    json_scalar scalar;
    if (!json_scan_scalar(in, &scalar, err))
        return false;
    token *tokens = make_room((token *)c->tokens, c->count, sizeof *tokens, in->memory, err);
    if (!tokens)
        return false;
    tokens[c->count++] = scalar.value;
    c->tokens = tokens;
    return true;
}

static bool read_array(json_scanner *in, column *c, error *err) {
    uint32_t *length = arena_allocate(in->memory, 1, sizeof *length, err);
    if (!length)
        return false;
    c->lengths = length;
    c->length_count = 1;
    bool ok = json_scan_items(in, ']', append_value, &(value_list){in, c}, err);
    *length = (uint32_t)c->count;
    return ok;
}

static bool read_feature(void *context, error *err) {
    parser *p = context;
    column c = {.kind = VALUES_TOKENS};
    if (!json_scan_key(&p->in, &c.name, err))
        return false;
    if (!(json_scan_take(&p->in, '[') ? read_array(&p->in, &c, err)
                                      : append_value(&(value_list){&p->in, &c}, err)))
        return fail_at(err, "feature %s", span_printable(c.name).text);
    columns *examples = &p->event->examples;
    p->features = make_room(p->features, examples->feature_count, sizeof c, p->in.memory, err);
    if (!p->features)
        return false;
    p->features[examples->feature_count++] = c;
    examples->features = p->features;
    return true;
}

/* Null is how Go writes a map that was never filled. */
static bool read_features(parser *p, error *err) {
    if (json_scan_take(&p->in, '{'))
        return json_scan_items(&p->in, '}', read_feature, p, err);
    json_scalar null;
    return json_scan_peek(&p->in) == 'n'
               ? json_scan_scalar(&p->in, &null, err)
               : json_scan_refuse(&p->in, "an object of names and values as \"features\"", err);
}

static bool read_single(json_scanner *in, event_key key, const column **single, error *err) {
    json_scalar scalar;
    if (!json_scan_scalar(in, &scalar, err))
        return false;
    if (key == KEY_WEIGHT && scalar.kind == JSON_SCALAR_NULL)
        return true;
    column *c = arena_allocate(in->memory, 1, sizeof *c, err);
    token *value = arena_allocate(in->memory, 1, sizeof *value, err);
    if (!c || !value)
        return false;
    *value = scalar.value;
    *c = (column){
        .name = span_of(key_names[key]), .kind = VALUES_TOKENS, .tokens = value, .count = 1};
    *single = c;
    return true;
}

static bool read_id(json_scanner *in, span *id, error *err) {
    int next = json_scan_peek(in);
    size_t start = in->at;
    json_scalar scalar = {.kind = JSON_SCALAR_BOOLEAN};
    if (next != '{' && next != '[' && !json_scan_scalar(in, &scalar, err))
        return false;
    if (scalar.kind == JSON_SCALAR_BOOLEAN || scalar.kind == JSON_SCALAR_REAL) {
        in->at = start;
        return json_scan_refuse(in, "a string or an integer", err);
    }
    *id = (span){scalar.value.data, scalar.value.size};
    return true;
}

static event_key nearest_key(span name) {
    event_key nearest = KEY_LABEL;
    size_t least = SIZE_MAX;
    for (event_key key = KEY_LABEL; key < KEY_COUNT; key++) {
        size_t distance = span_distance(name, span_of(key_names[key]));
        if (distance < least) {
            least = distance;
            nearest = key;
        }
    }
    return nearest;
}

static bool claim_key(parser *p, span name, event_key *key, error *err) {
    *key = KEY_LABEL;
    while (*key < KEY_COUNT && !span_is(name, key_names[*key]))
        ++*key;
    if (*key == KEY_COUNT)
        return fail(err, ERROR_INVALID,
                    "unknown key \"%s\"; the nearest is \"%s\" (a feature belongs inside "
                    "\"features\")",
                    span_printable(name).text, key_names[nearest_key(name)]);
    if (p->seen[*key])
        return fail(err, ERROR_INVALID, "the key \"%s\" is repeated", key_names[*key]);
    p->seen[*key] = true;
    return true;
}

static bool read_field(parser *p, event_key key, error *err) {
    json_event *e = p->event;
    switch (key) {
    case KEY_LABEL:
        return read_single(&p->in, key, &e->examples.labels, err);
    case KEY_WEIGHT:
        return read_single(&p->in, key, &e->examples.weights, err);
    case KEY_BATCH_ID:
        return read_id(&p->in, &e->batch_id, err);
    case KEY_IMPRESSION:
        return read_id(&p->in, &e->impression, err);
    default:
        return read_id(&p->in, &e->click, err);
    }
}

static bool read_event_member(void *context, error *err) {
    parser *p = context;
    json_scan_peek(&p->in);
    size_t start = p->in.at;
    span name;
    event_key key;
    if (!json_scan_key(&p->in, &name, err))
        return false;
    if (!claim_key(p, name, &key, err)) {
        p->in.at = start;
        return false;
    }
    if (key == KEY_FEATURES)
        return read_features(p, err);
    return read_field(p, key, err) || fail_at(err, "%s", key_names[key]);
}

static bool read_event(parser *p, error *err) {
    if (!json_scan_take(&p->in, '{'))
        return json_scan_refuse(&p->in, "a JSON object", err);
    return json_scan_items(&p->in, '}', read_event_member, p, err) &&
           (json_scan_peek(&p->in) == JSON_SCAN_END ||
            json_scan_refuse(&p->in, "nothing after the event", err));
}

bool json_event_parse(span text, arena *memory, json_event *event, error *err) {
    *event = (json_event){.examples.rows = 1};
    if (text.size > UINT32_MAX)
        return fail(err, ERROR_INVALID, "an event must be smaller than 4 GiB");
    parser p = {.in = {.text = text, .memory = memory}, .event = event};
    p.in.at = text.size - without_byte_order_mark(text).size;
    return read_event(&p, err) || fail_at(err, "byte %zu", p.in.at);
}
