/* The keys of an exported event's "features": each column that was sent, and each that the model
 * names, since `clickd train` refuses data in which no example has one of those. */
#include "cli/journal/event_text.h"

#include "cli/readers/bytes/byte_kinds.h"

typedef struct {
    const model_settings *model;
    const columns *event;
    event_member *members;
    size_t count;
    size_t last_found; /* senders mostly keep the model's order, so a search goes on from here */
} matching;

static event_member *find_member(matching *m, const char *name) {
    for (size_t tried = 0; tried < m->count; tried++) {
        if (span_is(m->members[m->last_found].name, name))
            return &m->members[m->last_found];
        m->last_found = (m->last_found + 1) % m->count;
    }
    return NULL;
}

static bool is_name_of_a_column(const model_settings *model, span name) {
    const feature_settings *end = model->features.items + model->features.count;
    for (const feature_settings *f = model->features.items; f < end; f++)
        if ((feature_has_column(f, true) && span_is(name, f->name)) ||
            (f->weights && span_is(name, f->weights)))
            return true;
    return false;
}

static event_member *find_in_another_case(const matching *m, const char *name) {
    if (m->model->data.value_rules == FIRST_VALUE_RULES)
        return NULL;
    for (size_t i = 0; i < m->event->feature_count; i++) {
        span sent = m->event->features[i].name;
        if (span_is_any_case(sent, name) && !is_name_of_a_column(m->model, sent))
            return &m->members[i];
    }
    return NULL;
}

static event_member *add_member(matching *m, event_member added) {
    m->members[m->count] = added;
    return &m->members[m->count++];
}

/* A column that came in another case gets the model's name, since a file has to keep to one. */
static event_member *claim_member(matching *m, const char *name) {
    event_member *found = find_member(m, name);
    if (found)
        return found;
    found = find_in_another_case(m, name);
    if (!found)
        return add_member(m, (event_member){.name = span_of(name)});
    bool is_claimed = !span_equal(found->name, found->values.name);
    found = is_claimed ? add_member(m, *found) : found;
    found->name = span_of(name);
    return found;
}

static bool is_all_text(const column *c) {
    for (size_t i = 0; c->kind == VALUES_TOKENS && i < c->count; i++)
        if (!bytes_are_utf8(token_text(c->tokens[i]), true))
            return false;
    return true;
}

static bool has_sound_shape(const column *c, uint32_t count) {
    size_t expected = c->shared ? 1 : count, total = 0;
    for (size_t i = 0; i < c->length_count; i++)
        total += c->lengths[i];
    return c->length_count == 0 ? c->count == expected
                                : c->length_count == expected && total == c->count;
}

/* Bytes that are no text are written as their hash, so a list among them has to be split first.
 * Another model may have accepted a list that this one cannot read; it stays as it is. */
static bool split_if_no_text(const feature_settings *f, uint32_t count, list_column *room,
                             column *values, error *err) {
    if (is_all_text(values) || !has_sound_shape(values, count))
        return true;
    column no_weights = {.count = 0}; /* with it, missing values keep their places */
    list_input in = {f, values, f->weights ? &no_weights : NULL, true, count};
    uint32_t example;
    if (!list_column_build(room, &in, &example, err))
        return err->kind == ERROR_INVALID;
    *values = room->view;
    return true;
}

static bool add_those_of_the_model(matching *m, list_column *split_lists, error *err) {
    bool splits = m->model->data.value_rules != FIRST_VALUE_RULES;
    for (size_t i = 0; i < m->model->features.count; i++) {
        const feature_settings *f = &m->model->features.items[i];
        if (!feature_has_column(f, true))
            continue;
        event_member *own = claim_member(m, f->name);
        own->is_list |= feature_is_list(f);
        if (splits && feature_is_list(f) &&
            !split_if_no_text(f, m->event->count, &split_lists[i], &own->values, err))
            return false;
        if (f->weights)
            claim_member(m, f->weights);
    }
    return true;
}

bool event_members_find(event_members *all, const columns *event, bool is_json, error *err) {
    size_t features = all->model->features.count;
    if (!all->split_lists)
        all->split_lists = memory_zeroed(features, sizeof *all->split_lists, err);
    if (!all->split_lists || !array_reserve(&all->list, event->feature_count + 2 * features, err))
        return false;
    matching m = {all->model, event, .members = all->list.items};
    for (size_t i = 0; i < event->feature_count; i++) {
        const column *c = &event->features[i];
        add_member(&m, (event_member){c->name, *c, .is_list = is_json && c->length_count > 0});
    }
    bool ok = add_those_of_the_model(&m, all->split_lists, err);
    all->list.count = m.count;
    return ok;
}

void event_members_free(event_members *all) {
    for (size_t i = 0; all->split_lists && i < all->model->features.count; i++)
        list_column_free(&all->split_lists[i]);
    free(all->split_lists);
    free(all->list.items);
}
