#include "model/store/progress.h"

#include "base/memory.h"

#include <math.h>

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
                                            {"row", offsetof(journal_position, offset), false},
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

static const counter progress_counters[] = {
    COUNTER(progress, step), COUNTER(progress, rows), LATER_COUNTER(progress, ids_waiting), {0}};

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

static bool journal_position_from_json(const json_t *value, journal_position *position,
                                       error *err) {
    const char *id;
    *position = (journal_position){0};
    if (!value || json_is_null(value))
        return true;
    return (json_take(value, err, "{ss}", "journal", &id) &&
            json_parse_hex(id, &position->journal, err) &&
            read_counters(value, position_counters, position, err)) ||
           fail_at(err, "position");
}

static json_t *loss_scaling_to_json(loss_scaling scaling) {
    return scaling.scale ? with_counters(json_object(), scaling_counters, &scaling) : json_null();
}

static bool loss_scaling_from_json(const json_t *value, loss_scaling *scaling, error *err) {
    *scaling = (loss_scaling){0};
    return !value || json_is_null(value) || read_counters(value, scaling_counters, scaling, err) ||
           fail_at(err, "loss_scale");
}

static json_t *expiry_to_json(const expiry_state *e) {
    return with_counters(json_pack("{so}", "id", json_hex(e->id)), expiry_counters, e);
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

#define PACE_FIGURE(key, member, least)                                                            \
    { key, offsetof(pace_state, member), least }

static const struct {
    const char *key;
    size_t offset;
    float least;
} pace_figures[] = {
    PACE_FIGURE("unit", weighing.unit, 0),
    PACE_FIGURE("units_seen", weighing.units_seen, 0),
    PACE_FIGURE("click_weight", weighing.click_weight, 0),
    PACE_FIGURE("clicks_seen", weighing.clicks_seen, 0),
    PACE_FIGURE("own_click_weight", weighing.own_click_weight, 0),
    PACE_FIGURE("heaviest_0", weighing.heaviest[0], 0),
    PACE_FIGURE("heaviest_1", weighing.heaviest[1], 0),
    PACE_FIGURE("ceiling_0", weighing.ceiling[0], 0),
    PACE_FIGURE("ceiling_1", weighing.ceiling[1], 0),
    PACE_FIGURE("weight_0", averaging.label_weights[0], 0),
    PACE_FIGURE("weight_1", averaging.label_weights[1], 0),
    PACE_FIGURE("evidence", averaging.evidence, 0),
    PACE_FIGURE("recent_evidence", averaging.recent_evidence, 0),
    PACE_FIGURE("recent_examples", averaging.recent_examples, 0),
    PACE_FIGURE("recent_miss", averaging.recent_miss, -INFINITY),
    PACE_FIGURE("miss_variance", averaging.miss_variance, 0),
    PACE_FIGURE("correction", averaging.correction, -INFINITY),
    PACE_FIGURE("speed_put_off", averaging.speed_put_off, 0),
};

static const counter pace_counters[] = {COUNTER(pace_state, unfilled), {0}};

json_t *pace_to_json(const pace_state *pace) {
    json_t *object = with_counters(
        json_pack("{sb}", "began_untrained", pace->averaging.began_untrained), pace_counters, pace);
    int failed = 0;
    for (size_t i = 0; i < COUNT_OF(pace_figures); i++) {
        const float *figure = (const float *)((const char *)pace + pace_figures[i].offset);
        failed |= json_object_set_new(object, pace_figures[i].key, json_real(*figure));
    }
    return json_unless_failed(object, failed);
}

static bool read_pace(const json_t *value, uint64_t step, pace_state *pace, error *err) {
    for (size_t i = 0; i < COUNT_OF(pace_figures); i++) {
        double figure;
        if (!json_take(value, err, "{sF}", pace_figures[i].key, &figure))
            return false;
        if (isinf((float)figure) || figure < pace_figures[i].least)
            return fail(err, ERROR_INVALID, "%s is out of range", pace_figures[i].key);
        *(float *)((char *)pace + pace_figures[i].offset) = (float)figure;
    }
    pace->averaging.began_untrained = json_is_true(json_object_get(value, "began_untrained"));
    return read_counters(value, pace_counters, pace, err) &&
           ((double)pace->unfilled <= (double)step * BATCH_PARTS ||
            fail(err, ERROR_INVALID, "unfilled is out of range"));
}

bool pace_from_json(const json_t *value, uint64_t step, pace_state *pace, error *err) {
    *pace = (pace_state){0};
    return !value || read_pace(value, step, pace, err) || fail_at(err, "pace");
}

#define SAME(member) (memcmp(&a->member, &b->member, sizeof a->member) == 0)

/* The pace changes only with the step. */
bool progress_equal(const progress *a, const progress *b) {
    return SAME(step) && SAME(rows) && SAME(ids_waiting) && SAME(loss_scale) && SAME(expiry) &&
           SAME(position) && SAME(counts);
}

json_t *progress_to_manifest(const progress *p) {
    return json_joined(with_counters(json_object(), progress_counters, p),
                       json_pack("{so so so so}", "loss_scale", loss_scaling_to_json(p->loss_scale),
                                 "pace", pace_to_json(&p->pace), "position",
                                 journal_position_to_json(p->position), "expiry",
                                 expiry_to_json(&p->expiry)));
}

bool progress_from_manifest(const json_t *value, progress *p, error *err) {
    return read_counters(value, progress_counters, p, err) &&
           loss_scaling_from_json(json_object_get(value, "loss_scale"), &p->loss_scale, err) &&
           pace_from_json(json_object_get(value, "pace"), p->step, &p->pace, err) &&
           journal_position_from_json(json_object_get(value, "position"), &p->position, err) &&
           (expiry_from_json(json_object_get(value, "expiry"), &p->expiry, err) ||
            fail_at(err, "expiry"));
}

json_t *progress_to_json(const progress *p) {
    return with_counters(progress_to_manifest(p), learning_counters, &p->counts);
}

bool progress_from_json(const json_t *value, progress *p, error *err) {
    return progress_from_manifest(value, p, err) &&
           read_counters(value, learning_counters, &p->counts, err);
}
