#include "model/features/sources.h"

#include "base/hash.h"
#include "base/memory.h"

#include <inttypes.h>

static uint16_t *find_name(const feature_sources *s, span name) {
    size_t at = (name.size > 0 ? hash_bytes(name.data, name.size) : 0) & s->name_mask;
    while (s->by_name[at] && !span_is(name, s->settings->features.items[s->by_name[at] - 1].name))
        at = (at + 1) & s->name_mask;
    return &s->by_name[at];
}

static void fix_column(const feature_settings *f, fixed_column *fixed) {
    fixed->value = (token){f->serve_as, (uint32_t)strlen(f->serve_as), TOKEN_TEXT};
    fixed->column = (column){.tokens = &fixed->value, .count = 1, .shared = true};
}

bool sources_init(feature_sources *s, const model_settings *settings, feature_watcher watcher,
                  error *err) {
    size_t count = settings->features.count, places = power_of_two_from(4 * count);
    *s = (feature_sources){settings,
                           watcher,
                           memory_zeroed(count, sizeof *s->items, err),
                           memory_zeroed(count, sizeof *s->fixed, err),
                           memory_zeroed(count, sizeof *s->plain, err),
                           memory_zeroed(places, sizeof *s->by_name, err),
                           places - 1};
    if (!s->items || !s->fixed || !s->plain || !s->by_name)
        return false;
    for (size_t i = 0; i < count; i++) {
        const feature_settings *f = &settings->features.items[i];
        if (feature_has_column(f, true))
            *find_name(s, span_of(f->name)) = (uint16_t)(i + 1);
        if (f->serve_as)
            fix_column(f, &s->fixed[i]);
    }
    return true;
}

void sources_free(feature_sources *s) {
    free(s->items);
    free(s->fixed);
    free(s->plain);
    free(s->by_name);
}

static void notice(const feature_sources *s, feature_mismatch mismatch, span name) {
    if (s->watcher.notice)
        s->watcher.notice(s->watcher.context, mismatch, name);
}

static bool check_shape(const column *c, uint32_t rows, error *err) {
    size_t expected = c->shared ? 1 : rows;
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

static bool attach(feature_sources *s, const feature_settings *f, const column *c, uint32_t rows,
                   error *err) {
    if (source_of(s, f)->column)
        return fail(err, ERROR_INVALID, "feature %s is given twice", f->name);
    if (!check_shape(c, rows, err))
        return fail_at(err, "feature %s", f->name);
    bool one_each = c->count > 0 && c->length_count == 0 && !c->shared;
    bool plain = (c->kind == VALUES_IDS || c->kind == VALUES_TOKENS) && one_each &&
                 f->type != FEATURE_NUMBER && !s->settings->tables.items[f->table_number].hash_size;
    *source_of(s, f) =
        (feature_source){c, .numbers = c->kind == VALUES_NUMBERS && one_each ? c->numbers : NULL};
    if (plain)
        s->plain[f->place] =
            c->kind == VALUES_IDS ? (plain_ids){.ids = c->ids} : (plain_ids){.tokens = c->tokens};
    return true;
}

static void settle_the_rest(feature_sources *s, bool labelled) {
    for (size_t i = 0; i < s->settings->features.count; i++) {
        const feature_settings *f = &s->settings->features.items[i];
        if (f->serve_as && !labelled) {
            s->items[i] = (feature_source){.column = &s->fixed[i].column};
            if (feature_gives_ids(f))
                s->plain[f->place] = (plain_ids){0};
        } else if (!s->items[i].column && feature_has_column(f, labelled)) {
            notice(s, FEATURE_ABSENT, span_of(f->name));
        }
    }
}

bool sources_match(feature_sources *s, const columns *input, error *err) {
    const feature_list *features = &s->settings->features;
    memset(s->items, 0, features->count * sizeof *s->items);
    memset(s->plain, 0, s->settings->fields.count * sizeof *s->plain);
    bool any_known = false;
    for (size_t i = 0; i < input->feature_count; i++) {
        const column *c = &input->features[i];
        size_t number = *find_name(s, c->name);
        any_known |= number > 0;
        if (number == 0)
            notice(s, FEATURE_UNKNOWN, c->name);
        else if (!attach(s, &features->items[number - 1], c, input->rows, err))
            return false;
    }
    if (!any_known)
        return fail(err, ERROR_INVALID, "none of the model's features is given (the first is %s)",
                    features->items[0].name);
    settle_the_rest(s, input->labels != NULL);
    return true;
}

bool sources_share_context(const feature_sources *s, uint32_t *fields) {
    uint32_t features = 0, with_ids = 0;
    for (size_t i = 0; i < s->settings->features.count; i++) {
        const feature_settings *f = &s->settings->features.items[i];
        const column *c = s->items[i].column;
        if (f->context && c && !c->shared)
            return false;
        features += f->context;
        with_ids += f->context && feature_field(f);
    }
    *fields = with_ids;
    return features > 0;
}
