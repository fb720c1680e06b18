#include "model/progress.h"

/* A uint64_t member that JSON holds under its own name. */
typedef struct {
    const char *key;
    size_t offset;
} counter;

#define COUNTER(type, member)                                                                      \
    { #member, offsetof(type, member) }

static const counter position_counters[] = {COUNTER(journal_position, record),
                                            COUNTER(journal_position, row),
                                            COUNTER(journal_position, examples),
                                            {0}};

static const counter learning_counters[] = {
    COUNTER(learning_counts, examples_learned), COUNTER(learning_counts, clicks_learned),
    COUNTER(learning_counts, steps_skipped),    COUNTER(learning_counts, examples_skipped),
    COUNTER(learning_counts, examples_dropped), {0}};

static const counter progress_counters[] = {COUNTER(progress, step), COUNTER(progress, rows), {0}};

/* Takes over `object`, and returns it or NULL. */
static json_t *with_counters(json_t *object, const counter *table, const void *values) {
    for (const counter *c = table; c->key; c++) {
        const uint64_t *value = (const uint64_t *)((const char *)values + c->offset);
        if (json_object_set_new(object, c->key, json_integer((json_int_t)*value)) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

static bool read_counters(const json_t *object, const counter *table, void *values, error *err) {
    for (const counter *c = table; c->key; c++)
        if (!json_take_count(object, c->key, (uint64_t *)((char *)values + c->offset), err))
            return false;
    return true;
}

json_t *journal_position_to_json(journal_position position) {
    if (position.journal == 0)
        return json_null();
    return with_counters(json_pack("{so}", "journal", json_hex(position.journal)),
                         position_counters, &position);
}

bool journal_position_from_json(const json_t *value, journal_position *position, error *err) {
    const char *id;
    *position = (journal_position){0};
    if (!value || json_is_null(value))
        return true;
    return (json_take(value, err, "{ss}", "journal", &id) &&
            json_parse_hex(id, &position->journal, err) &&
            read_counters(value, position_counters, position, err)) ||
           fail_at(err, "position");
}

json_t *progress_to_json(const progress *p) {
    json_t *object = json_pack("{so}", "position", journal_position_to_json(p->position));
    return with_counters(with_counters(object, progress_counters, p), learning_counters,
                         &p->counts);
}

bool progress_from_json(const json_t *value, progress *p, error *err) {
    return read_counters(value, progress_counters, p, err) &&
           read_counters(value, learning_counters, &p->counts, err) &&
           journal_position_from_json(json_object_get(value, "position"), &p->position, err);
}
