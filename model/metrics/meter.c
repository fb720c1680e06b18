#include "model/metrics/meter.h"

#include <endian.h>

enum { EXAMPLES_IN_MEMORY = 1 << 16 };

static bool add(sorter **examples, sort_record record, error *err) {
    if (!*examples)
        *examples = sorter_create(EXAMPLES_IN_MEMORY, record.value.size, err);
    return *examples && sorter_add(*examples, record, err);
}

bool quality_meter_add_one(quality_meter *m, scored_example example, error *err) {
    return add(&m->examples, (sort_record){.key = example}, err);
}

bool quality_meter_add(quality_meter *m, const batch *b, const float *scores, error *err) {
    for (uint32_t i = 0; i < b->count; i++)
        if (!quality_meter_add_one(m, scored_example_of(b, scores, i), err))
            return false;
    return true;
}

/* Values sort by their bytes, so the example goes high byte first. */
bool ranking_meter_add(ranking_meter *m, uint64_t group, scored_example example, error *err) {
    uint64_t bytes = htobe64(example);
    return add(&m->examples, (sort_record){group, {(const char *)&bytes, sizeof bytes}}, err);
}

/* Reads either kind of meter. All of a quality meter's examples count as group 0. */
typedef struct {
    sorter *examples;
    bool ended;
    uint64_t group;
    scored_example example;
} example_cursor;

static bool advance(example_cursor *c, error *err) {
    const sort_record *record = NULL;
    if (c->examples && !sorter_next(c->examples, &record, err))
        return false;
    c->ended = !record;
    if (record && record->value.size > 0) {
        memcpy(&c->example, record->value.data, sizeof c->example);
        c->example = be64toh(c->example);
        c->group = record->key;
    } else if (record) {
        c->example = record->key;
    }
    return true;
}

static bool read_tie(example_cursor *c, score_tie *tie, error *err) {
    *tie = (score_tie){0};
    for (uint64_t group = c->group;
         !c->ended && c->group == group && score_tie_add(tie, c->example);)
        if (!advance(c, err))
            return false;
    return true;
}

static bool read_group(example_cursor *c, const rank_cuts *cuts, group_ranking *ranking,
                       error *err) {
    *ranking = (group_ranking){0};
    for (uint64_t group = c->group; !c->ended && c->group == group;) {
        score_tie tie;
        if (!read_tie(c, &tie, err))
            return false;
        group_ranking_add(ranking, &tie, cuts);
    }
    return true;
}

bool quality_meter_read_sums(quality_meter *m, quality_sums *sums, error *err) {
    example_cursor c = {.examples = m->examples};
    *sums = (quality_sums){0};
    if (!advance(&c, err))
        return false;
    while (!c.ended) {
        score_tie tie;
        if (!read_tie(&c, &tie, err))
            return false;
        quality_sums_merge(sums, quality_sums_of_tie(&tie));
        if (m->listener.tie)
            m->listener.tie(m->listener.context, &tie);
    }
    return true;
}

bool quality_meter_read(quality_meter *m, quality *result, error *err) {
    quality_sums sums;
    if (!quality_meter_read_sums(m, &sums, err))
        return false;
    *result = quality_of_sums(&sums);
    return true;
}

bool ranking_meter_read(ranking_meter *m, const rank_cuts *cuts, ranking_sums *result, error *err) {
    example_cursor c = {.examples = m->examples};
    *result = (ranking_sums){0};
    if (!advance(&c, err))
        return false;
    while (!c.ended) {
        uint64_t id = c.group;
        group_ranking group;
        if (!read_group(&c, cuts, &group, err))
            return false;
        if (m->listener.group)
            m->listener.group(m->listener.context, id, &group.sums);
        ranking_sums sums = ranking_sums_of_group(&group, cuts);
        ranking_sums_merge(result, &sums);
    }
    return true;
}

void quality_meter_free(quality_meter *m) {
    sorter_destroy(m->examples);
    m->examples = NULL;
}

void ranking_meter_free(ranking_meter *m) {
    sorter_destroy(m->examples);
    m->examples = NULL;
}
