#include "model/progress.h"

/* A uint64_t member that JSON holds under its own name. */
typedef struct {
    const char *key;
    size_t offset;
    bool optional; /* stores from before it was counted lack it */
} counter;

#define COUNTER(type, member)                                                                      \
    { #member, offsetof(type, member), false }
#define LATER_COUNTER(type, member)                                                                \
    { #member, offsetof(type, member), true }

static const counter position_counters[] = {COUNTER(journal_position, record),
                                            COUNTER(journal_position, row),
                                            COUNTER(journal_position, examples),
                                            {0}};

static const counter learning_counters[] = {COUNTER(learning_counts, examples_learned),
                                            COUNTER(learning_counts, clicks_learned),
                                            COUNTER(learning_counts, steps_skipped),
                                            COUNTER(learning_counts, examples_skipped),
                                            COUNTER(learning_counts, examples_dropped),
                                            LATER_COUNTER(learning_counts, steps_in_fp32),
                                            LATER_COUNTER(learning_counts, rows_expired),
                                            LATER_COUNTER(learning_counts, rows_forgotten),
                                            {0}};

static const counter scaling_counters[] = {
    COUNTER(loss_scaling, scale), COUNTER(loss_scaling, steps), {0}};

static const counter progress_counters[] = {COUNTER(progress, step), COUNTER(progress, rows), {0}};

static const counter admission_counters[] = {LATER_COUNTER(progress, ids_waiting), {0}};

static const counter expiry_counters[] = {
    COUNTER(expiry_state, now),    COUNTER(expiry_state, since), COUNTER(expiry_state, latest),
    COUNTER(expiry_state, behind), COUNTER(expiry_state, table), {0}};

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
    for (const counter *c = table; c->key; c++) {
        uint64_t *value = (uint64_t *)((char *)values + c->offset);
        *value = 0;
        if ((!c->optional || json_object_get(object, c->key)) &&
            !json_take_count(object, c->key, value, err))
            return false;
    }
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

json_t *loss_scaling_to_json(loss_scaling scaling) {
    return scaling.scale ? with_counters(json_object(), scaling_counters, &scaling) : json_null();
}

bool loss_scaling_from_json(const json_t *value, loss_scaling *scaling, error *err) {
    *scaling = (loss_scaling){0};
    return !value || json_is_null(value) || read_counters(value, scaling_counters, scaling, err) ||
           fail_at(err, "loss_scale");
}

json_t *table_bounds_to_json(json_t *object, const progress *p) {
    if (p->ids_waiting > 0)
        object = with_counters(object, admission_counters, p);
    if (p->expiry.now == 0)
        return object;
    json_t *expiry = json_joined(with_counters(json_object(), expiry_counters, &p->expiry),
                                 json_pack("{so}", "id", json_hex(p->expiry.id)));
    return json_joined(object, json_pack("{so}", "expiry", expiry));
}

static bool expiry_from_json(const json_t *value, expiry_state *e, error *err) {
    const char *id;
    *e = (expiry_state){0};
    if (!value)
        return true;
    return read_counters(value, expiry_counters, e, err) &&
           json_take(value, err, "{ss}", "id", &id) && json_parse_hex(id, &e->id, err) &&
           ((e->since <= e->now && (e->now | e->latest | e->behind | e->table) <= UINT32_MAX) ||
            fail(err, ERROR_INVALID, "a value is out of range"));
}

bool table_bounds_from_json(const json_t *object, progress *p, error *err) {
    return read_counters(object, admission_counters, p, err) &&
           (expiry_from_json(json_object_get(object, "expiry"), &p->expiry, err) ||
            fail_at(err, "expiry"));
}

json_t *progress_to_json(const progress *p) {
    json_t *object = json_pack("{so so}", "position", journal_position_to_json(p->position),
                               "loss_scale", loss_scaling_to_json(p->loss_scale));
    object = table_bounds_to_json(object, p);
    return with_counters(with_counters(object, progress_counters, p), learning_counters,
                         &p->counts);
}

bool progress_from_json(const json_t *value, progress *p, error *err) {
    return read_counters(value, progress_counters, p, err) &&
           table_bounds_from_json(value, p, err) &&
           read_counters(value, learning_counters, &p->counts, err) &&
           loss_scaling_from_json(json_object_get(value, "loss_scale"), &p->loss_scale, err) &&
           journal_position_from_json(json_object_get(value, "position"), &p->position, err);
}
