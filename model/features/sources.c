#include "model/features/sources.h"

#include "base/hash.h"
#include "base/memory.h"

#include <assert.h>
#include <inttypes.h>

enum { MOST_BYTES_REREAD = 256 << 20 };

static void add_name(feature_sources *s, const char *name, size_t entry) {
    assert(entry <= UINT16_MAX);
    size_t at = hash_any_case(span_of(name)) & s->name_mask;
    while (s->by_name[at])
        at = (at + 1) & s->name_mask;
    s->by_name[at] = (uint16_t)entry;
}

static void fix_column(const feature_settings *f, fixed_column *fixed) {
    fixed->value = token_of(span_of(f->serve_as));
    fixed->column = (column){.tokens = &fixed->value, .count = 1, .shared = true};
}

bool sources_init(feature_sources *s, const model_settings *settings, feature_observer observer,
                  error *err) {
    size_t count = settings->features.count, places = power_of_two_from(8 * count);
    *s = (feature_sources){.settings = settings,
                           .observer = observer,
                           .items = memory_zeroed(count, sizeof *s->items, err),
                           .fixed = memory_zeroed(count, sizeof *s->fixed, err),
                           .rules = memory_zeroed(count, sizeof *s->rules, err),
                           .lists = memory_zeroed(count, sizeof *s->lists, err),
                           .plain = memory_zeroed(count, sizeof *s->plain, err),
                           .by_name = memory_zeroed(places, sizeof *s->by_name, err),
                           .name_mask = places - 1};
    if (!s->items || !s->fixed || !s->rules || !s->lists || !s->plain || !s->by_name)
        return false;
    for (size_t i = 0; i < count; i++) {
        const feature_settings *f = &settings->features.items[i];
        if (!value_rules_init(&s->rules[i], &settings->data, f, err))
            return false;
        if (feature_has_column(f, true))
            add_name(s, f->name, 2 * i + 1);
        if (f->weights)
            add_name(s, f->weights, 2 * i + 2);
        if (f->serve_as)
            fix_column(f, &s->fixed[i]);
    }
    return true;
}

void sources_free(feature_sources *s) {
    for (size_t i = 0; s->lists && i < s->settings->features.count; i++)
        list_column_free(&s->lists[i]);
    free(s->items);
    free(s->fixed);
    free(s->rules);
    free(s->lists);
    free(s->plain);
    free(s->by_name);
}

bool fail_in_example(const columns *input, uint32_t example, const char *kind, const char *name,
                     error *err) {
    err->code = CODE_BAD_EXAMPLE;
    if (input->file)
        return fail_at(err, "%s:%" PRIu64 ": column %s", input->file, input->lines[example], name);
    return fail_at(err, "row %u: %s%s", example, kind, name);
}

static void notice(const feature_sources *s, feature_mismatch mismatch, span name) {
    if (s->observer.notice)
        s->observer.notice(s->observer.context, mismatch, name);
}

static bool check_shape(const column *c, uint32_t examples, error *err) {
    size_t expected = c->shared ? 1 : examples;
    const char *why = c->shared ? "context is one row" : "one per row";
    if (c->length_count == 0)
        return c->count == expected || c->count == 0 ||
               fail(err, ERROR_INVALID, "has %zu values, not %zu (%s), and no lengths", c->count,
                    expected, why);
    if (c->length_count != expected)
        return fail(err, ERROR_INVALID, "has %zu lengths, not %zu (%s)", c->length_count, expected,
                    why);
    uint64_t total = 0;
    for (size_t i = 0; i < c->length_count; i++)
        total += c->lengths[i];
    return total == c->count ||
           fail(err, ERROR_INVALID, "has %zu values, but its lengths add up to %" PRIu64, c->count,
                total);
}

/* JSON's candidates each name their own features, and need not agree on the case. */
static bool fills_a_gap(const column *c, const column *exact, uint32_t examples) {
    for (uint32_t example = 0;
         c->length_count == examples && exact->length_count == examples && example < examples;
         example++)
        if (c->lengths[example] > 0 && exact->lengths[example] == 0)
            return true;
    return false;
}

/* Gives the column to every feature that reads its name: exactly, or else in another case. */
static bool attach(feature_sources *s, const column *c, bool exactly, uint32_t examples,
                   bool *is_known, error *err) {
    *is_known = false;
    for (size_t at = hash_any_case(c->name) & s->name_mask; s->by_name[at];
         at = (at + 1) & s->name_mask) {
        size_t number = (s->by_name[at] - 1U) / 2;
        bool is_own = s->by_name[at] % 2;
        const feature_settings *f = &s->settings->features.items[number];
        const char *name = is_own ? f->name : f->weights;
        const column **place = is_own ? &s->items[number].column : &s->items[number].weights;
        if (!(exactly ? span_is(c->name, name) : span_is_any_case(c->name, name)))
            continue;
        if (*place && !exactly && span_is((*place)->name, name) &&
            !fills_a_gap(c, *place, examples))
            continue;
        if (*place)
            return fail(err, ERROR_INVALID, "feature %s is given twice%s", name,
                        exactly ? "" : ", in different cases");
        if (!check_shape(c, examples, err))
            return fail_at(err, "feature %s", name);
        *place = c;
        *is_known = true;
    }
    return true;
}

static bool has_exact_match(const feature_sources *s, span name) {
    for (size_t at = hash_any_case(name) & s->name_mask; s->by_name[at];
         at = (at + 1) & s->name_mask) {
        const feature_settings *f = &s->settings->features.items[(s->by_name[at] - 1U) / 2];
        if (span_is(name, s->by_name[at] % 2 ? f->name : f->weights))
            return true;
    }
    return false;
}

static bool attach_all(feature_sources *s, const columns *input, error *err) {
    size_t known = 0;
    bool is_known;
    for (size_t i = 0; i < input->feature_count; i++, known += is_known)
        if (!attach(s, &input->features[i], true, input->count, &is_known, err))
            return false;
    for (size_t i = 0; i < input->feature_count && known < input->feature_count; i++) {
        const column *c = &input->features[i];
        if (has_exact_match(s, c->name))
            continue;
        is_known = false;
        if (s->settings->data.value_rules != FIRST_VALUE_RULES &&
            !attach(s, c, false, input->count, &is_known, err))
            return false;
        known += is_known;
        if (!is_known)
            notice(s, FEATURE_UNKNOWN, c->name);
    }
    return known > 0 ||
           fail(err, ERROR_INVALID, "none of the model's features is given (the first is %s)",
                s->settings->features.items[0].name);
}

static size_t bytes_if_shared(const column *c) {
    size_t bytes = c->shared ? c->count : 0;
    for (size_t i = 0; c->shared && c->kind == VALUES_TOKENS && i < c->count; i++)
        bytes += c->tokens[i].size;
    return bytes;
}

/* A context column is read again for each example if it is paired with a column of the candidates:
 * its weights, its ids or another history. */
static bool check_rereading(feature_sources *s, const feature_settings *f, uint32_t examples,
                            error *err) {
    const column *ids = source_of(s, f)->column, *weights = source_of(s, f)->weights;
    if (weights && weights->shared != ids->shared)
        s->bytes_reread += (bytes_if_shared(ids) + bytes_if_shared(weights)) * examples;
    else if (f->keeps_places)
        s->bytes_reread += bytes_if_shared(ids) * examples;
    return s->bytes_reread <= MOST_BYTES_REREAD ||
           fail(err, ERROR_INVALID,
                "feature %s: the context is over %d MiB once it is repeated for each row (send "
                "fewer rows at a time)",
                f->name, MOST_BYTES_REREAD >> 20);
}

static bool rewrite_list(feature_sources *s, const feature_settings *f, const columns *input,
                         error *err) {
    feature_source *source = source_of(s, f);
    bool splits = feature_is_list(f) && s->settings->data.value_rules != FIRST_VALUE_RULES;
    list_input in = {f, source->column, source->weights, splits, input->count};
    list_column *list = &s->lists[source - s->items];
    uint32_t example;
    if (!(splits || source->weights) || !list_column_is_needed(&in))
        return true;
    source->column = &list->view;
    return list_column_build(list, &in, &example, err) ||
           fail_in_example(input, example, "feature ", f->name, err);
}

static bool check_unweighted(const feature_settings *f, const column *c, const columns *input,
                             error *err) {
    for (size_t example = 0, at = 0; at < c->count; example++)
        for (size_t end = at + column_length_at(c, (uint32_t)example); at < end; at++)
            if (c->id_weights[at] != 1.0f) {
                error_set(err, ERROR_INVALID, "only the types id and ids take weights");
                return fail_in_example(input, (uint32_t)example, "feature ", f->name, err);
            }
    return true;
}

static void choose_fast_path(feature_sources *s, const feature_settings *f, const columns *input) {
    feature_source *source = source_of(s, f);
    const column *c = source->column;
    const value_rules *rules = rules_of(s, source);
    if (c->count == 0 || c->length_count > 0 || c->shared || c->id_weights || f->keeps_places)
        return;
    if (f->type == FEATURE_NUMBER)
        source->numbers =
            c->kind == VALUES_NUMBERS && rules->missing_count == 0 ? c->numbers : NULL;
    else if (!s->settings->tables.items[f->table_number].hash_size && !sentinel_of(input, f).is_set)
        s->plain[f->place] = plain_ids_of(c, rules);
}

static bool settle(feature_sources *s, const feature_settings *f, const columns *input,
                   error *err) {
    feature_source *source = source_of(s, f);
    bool labelled = input->labels != NULL;
    if (f->serve_as && !labelled) {
        *source = (feature_source){.column = &s->fixed[source - s->items].column};
        return rewrite_list(s, f, input, err);
    }
    if (!source->column) {
        if (feature_has_column(f, labelled))
            notice(s, FEATURE_ABSENT, span_of(f->name));
        return true;
    }
    if (f->weights && !source->weights)
        notice(s, FEATURE_ABSENT, span_of(f->weights));
    if (!check_rereading(s, f, input->count, err) || !rewrite_list(s, f, input, err))
        return false;
    choose_fast_path(s, f, input);
    if (!source->column->id_weights)
        return true;
    s->has_id_weights = true;
    return feature_takes_weights(f) || check_unweighted(f, source->column, input, err);
}

bool sources_match(feature_sources *s, const columns *input, error *err) {
    const feature_list *features = &s->settings->features;
    memset(s->items, 0, features->count * sizeof *s->items);
    memset(s->plain, 0, s->settings->fields.count * sizeof *s->plain);
    s->has_id_weights = false;
    s->bytes_reread = 0;
    bool ok = attach_all(s, input, err);
    for (size_t i = 0; ok && i < features->count; i++)
        ok = settle(s, &features->items[i], input, err);
    return ok;
}

/* Whether the ids of `f` decide which gaps a context history keeps. */
static bool keeps_places_in_context(const model_settings *s, const feature_settings *f) {
    for (size_t i = 0; f->keeps_places && i < s->features.count; i++)
        if (s->features.items[i].context && features_attend_together(f, &s->features.items[i]))
            return true;
    return false;
}

bool sources_share_context(const feature_sources *s, uint32_t *fields) {
    uint32_t features = 0, with_ids = 0;
    for (size_t i = 0; i < s->settings->features.count; i++) {
        const feature_settings *f = &s->settings->features.items[i];
        const column *c = s->items[i].column;
        if ((f->context || keeps_places_in_context(s->settings, f)) && c && !c->shared)
            return false;
        features += f->context;
        with_ids += f->context && feature_field(f);
    }
    *fields = with_ids;
    return features > 0;
}
