#include "model/features/json_request.h"

#include "base/hash.h"
#include "base/memory.h"
#include "model/features/json_values.h"

typedef enum { KEY_CONTEXT, KEY_CANDIDATES, KEY_FEATURES, KEY_MODEL, KEY_COUNT } request_key;

static const char *const key_names[KEY_COUNT] = {"context", "candidates", "features", "model"};

enum { NAME_PLACES = 2 * MOST_MESSAGE_COLUMNS };

/* Each candidate is an object, and each name that any of them has becomes a column. */
typedef struct {
    json_scanner in;
    json_keys keys;
    json_request *request;
    column *named;
    size_t name_count;
    uint32_t candidates;
    uint16_t by_name[NAME_PLACES]; /* a column's number from 1, by open addressing */
} parser;

static column *column_named(parser *p, span name, error *err) {
    size_t at = hash_bytes(name.data, name.size) % NAME_PLACES;
    for (; p->by_name[at]; at = (at + 1) % NAME_PLACES)
        if (span_equal(p->named[p->by_name[at] - 1].name, name))
            return &p->named[p->by_name[at] - 1];
    if (p->name_count == MOST_MESSAGE_COLUMNS) {
        error_set(err, ERROR_INVALID, "the candidates have more than %d names",
                  MOST_MESSAGE_COLUMNS);
        return NULL;
    }
    p->named = arena_make_room(p->in.memory, p->named, p->name_count, sizeof *p->named, err);
    if (!p->named)
        return NULL;
    p->named[p->name_count] = (column){.name = name, .kind = VALUES_TOKENS};
    p->by_name[at] = (uint16_t)++p->name_count;
    return &p->named[p->name_count - 1];
}

static bool add_length(column *c, size_t length, arena *memory, error *err) {
    uint32_t *lengths =
        arena_make_room(memory, (uint32_t *)c->lengths, c->length_count, sizeof *lengths, err);
    if (!lengths)
        return false;
    lengths[c->length_count++] = (uint32_t)length;
    c->lengths = lengths;
    return true;
}

/* The candidates that did not name a feature have no value for it. */
static bool catch_up(column *c, uint32_t candidates, arena *memory, error *err) {
    while (c->length_count < candidates)
        if (!add_length(c, 0, memory, err))
            return false;
    return true;
}

static bool read_candidate_feature(void *context, error *err) {
    parser *p = context;
    span name;
    column *c = json_scan_key(&p->in, &name, err) ? column_named(p, name, err) : NULL;
    if (!c)
        return false;
    if (c->length_count > p->candidates)
        return fail(err, ERROR_INVALID, "feature %s is given twice", span_printable(name).text);
    size_t before = c->count;
    return (catch_up(c, p->candidates, p->in.memory, err) && json_scan_values(&p->in, c, err) &&
            add_length(c, c->count - before, p->in.memory, err)) ||
           fail_at(err, "feature %s", span_printable(name).text);
}

static bool read_candidate(void *context, error *err) {
    parser *p = context;
    if (p->candidates == MOST_MESSAGE_EXAMPLES)
        return fail(err, ERROR_INVALID, "a request may have at most %d candidates",
                    MOST_MESSAGE_EXAMPLES);
    if (!json_scan_object(&p->in, read_candidate_feature, p, err))
        return fail_at(err, "candidate %u", p->candidates);
    p->candidates++;
    return true;
}

static bool read_model(parser *p, error *err) {
    span name;
    if (!json_scan_string(&p->in, &name, err))
        return false;
    p->request->model = arena_copy(p->in.memory, name, err);
    return p->request->model != NULL;
}

static bool read_member(void *context, error *err) {
    parser *p = context;
    unsigned key;
    if (!json_scan_known_key(&p->in, &p->keys, &key, err))
        return false;
    if (key == KEY_CANDIDATES)
        return json_scan_array(&p->in, read_candidate, p, err);
    if (key == KEY_MODEL)
        return read_model(p, err);
    return json_scan_features(&p->in, key_names[key], key == KEY_CONTEXT, &p->request->input, err);
}

/* Without lengths, the encoder takes a column's fast path. */
static void drop_plain_lengths(column *c) {
    for (size_t i = 0; i < c->length_count; i++)
        if (c->lengths[i] != 1)
            return;
    c->lengths = NULL;
    c->length_count = 0;
}

static bool join_candidates(parser *p, columns *input, error *err) {
    column *all =
        arena_allocate(p->in.memory, input->feature_count + p->name_count, sizeof *all, err);
    if (!all)
        return false;
    for (size_t i = 0; i < input->feature_count; i++)
        all[i] = input->features[i];
    for (size_t i = 0; i < p->name_count; i++) {
        if (!catch_up(&p->named[i], p->candidates, p->in.memory, err))
            return false;
        drop_plain_lengths(&p->named[i]);
        all[input->feature_count++] = p->named[i];
    }
    input->features = all;
    input->count = p->candidates;
    return true;
}

bool json_request_parse(span text, arena *memory, json_request *request, error *err) {
    *request = (json_request){.input.count = 1, .model = ""};
    parser p = {.in = {.text = text, .memory = memory},
                .keys = {key_names, KEY_COUNT,
                         .hint = "a feature belongs inside \"context\" or a candidate"},
                .request = request};
    if (!json_scan_document(&p.in, read_member, &p, err))
        return false;
    bool has_candidates = json_keys_have(&p.keys, KEY_CANDIDATES);
    if (has_candidates == json_keys_have(&p.keys, KEY_FEATURES))
        return fail(err, ERROR_INVALID,
                    "give either \"candidates\", an array of rows, or \"features\", one row");
    return !has_candidates || join_candidates(&p, &request->input, err);
}
