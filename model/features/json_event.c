#include "model/features/json_event.h"

#include "model/features/json_values.h"

typedef enum {
    KEY_LABEL,
    KEY_FEATURES,
    KEY_WEIGHT,
    KEY_BATCH_ID,
    KEY_IMPRESSION,
    KEY_CLICK,
    KEY_WEIGHT_IS_FINAL,
    KEY_TIME,
    KEY_UNTIL,
    KEY_JOURNAL_PLACE,
    KEY_COUNT
} event_key;

static const char *const key_names[KEY_COUNT] = {
    "label", "features",        "weight", "batch_id", "impression",
    "click", "weight_is_final", "time",   "until",    "journal_place"};

typedef struct {
    json_scanner in;
    json_event *event;
    json_keys keys;
} parser;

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
    *c = column_of_token(value);
    c->name = span_of(key_names[key]);
    *single = c;
    return true;
}

static bool read_switch(json_scanner *in, bool *value, error *err) {
    json_scalar scalar;
    if (!json_scan_scalar(in, &scalar, err))
        return false;
    *value = span_is(token_text(scalar.value), "true");
    return scalar.kind == JSON_SCALAR_BOOLEAN || scalar.kind == JSON_SCALAR_NULL ||
           fail(err, ERROR_INVALID, "use true or false");
}

static bool read_field(parser *p, event_key key, error *err) {
    json_event *e = p->event;
    switch (key) {
    case KEY_LABEL:
        return read_single(&p->in, key, &e->examples.labels, err);
    case KEY_WEIGHT:
        return read_single(&p->in, key, &e->examples.weights, err);
    case KEY_BATCH_ID:
        return json_scan_id(&p->in, &e->batch_id, err);
    case KEY_IMPRESSION:
        return json_scan_id(&p->in, &e->impression, err);
    case KEY_WEIGHT_IS_FINAL:
        return read_switch(&p->in, &e->weight_is_final, err);
    case KEY_TIME: /* an exported line has these three keys, for `clickd train` */
    case KEY_UNTIL:
    case KEY_JOURNAL_PLACE:
        return json_scan_skip(&p->in, err);
    default:
        return json_scan_id(&p->in, &e->click, err);
    }
}

static bool read_member(void *context, error *err) {
    parser *p = context;
    unsigned key;
    if (!json_scan_known_key(&p->in, &p->keys, &key, err))
        return false;
    if (key == KEY_FEATURES)
        return json_scan_features(&p->in, key_names[key], false, &p->event->examples, err);
    return read_field(p, key, err) || fail_at(err, "%s", key_names[key]);
}

bool json_event_parse(span text, arena *memory, json_event *event, error *err) {
    *event = (json_event){.examples.count = 1};
    parser p = {.in = {.text = text, .memory = memory},
                .event = event,
                .keys = {key_names, KEY_COUNT, .hint = "a feature belongs inside \"features\""}};
    return json_scan_document(&p.in, read_member, &p, err);
}
