#include "cli/readers/cells/wanted.h"

#include "base/hash.h"
#include "base/memory.h"
#include "model/features/values.h"

#include <assert.h>
#include <ctype.h>
#include <strings.h>

static const char *const role_names[] = {"feature", "weights", "label", "weight", "count", "group"};

/* Runs on every cell of every row, in search of a repeated header, so it rules most out cheaply. */
static inline bool resembles(span given, span name) {
    if (given.size == 0 || ((given.data[0] | 0x20) != (name.data[0] | 0x20) &&
                            given.data[0] != ' ' && given.data[0] != '\t'))
        return false;
    if (given.size > name.size && (given.data[0] == ' ' || given.data[given.size - 1] == ' '))
        given = span_trim(given);
    return given.size == name.size && strncasecmp(given.data, name.data, name.size) == 0;
}

/* Where a search of `by_name` starts: at one place for all names that resemble one another. */
static size_t first_place(const wanted_columns *w, span name) {
    return hash_any_case(span_trim(name)) & w->name_mask;
}

const wanted_column *wanted_find(const wanted_columns *w, span name) {
    const wanted_column *found = NULL;
    for (size_t at = first_place(w, name); w->by_name[at]; at = (at + 1) & w->name_mask) {
        const wanted_column *c = &w->items[w->by_name[at] - 1];
        if (span_equal(name, c->name))
            return c;
        if (!found && resembles(name, c->name))
            found = c;
    }
    return found;
}

static bool is_wanted_exactly(const wanted_columns *w, span name) {
    const wanted_column *c = wanted_find(w, name);
    return c && span_equal(c->name, name);
}

static wanted_column *add_column(wanted_columns *w, const char *text, column_role role,
                                 bool is_numeric, const char *separator) {
    assert(w->count < w->name_mask && w->count < UINT16_MAX);
    span name = span_of(text);
    size_t first = is_wanted_exactly(w, name) ? wanted_find(w, name)->first_of_name : w->count;
    size_t at = first_place(w, name);
    while (w->by_name[at])
        at = (at + 1) & w->name_mask;
    w->items[w->count++] = (wanted_column){.name = name,
                                           .role = role,
                                           .is_numeric = is_numeric,
                                           .separator = separator,
                                           .first_of_name = first};
    w->by_name[at] = (uint16_t)w->count;
    return &w->items[w->count - 1];
}

/* The group may be a feature too, in another case. */
static const char *known_spelling(const wanted_columns *w, const char *name) {
    const wanted_column *c = wanted_find(w, span_of(name));
    return c ? c->name.data : name;
}

static void add_features(wanted_columns *w) {
    const feature_list *all = &w->settings->features;
    for (const feature_settings *f = all->items; f < all->items + all->count; f++) {
        bool is_number = f->type == FEATURE_NUMBER;
        if (feature_has_column(f, w->labelled))
            add_column(w, f->name, ROLE_FEATURE, is_number, f->separator)->ids_of =
                is_number ? NULL : f;
    }
    for (const feature_settings *f = all->items; f < all->items + all->count; f++)
        if (f->weights && feature_has_column(f, w->labelled) &&
            !is_wanted_exactly(w, span_of(f->weights)))
            add_column(w, f->weights, ROLE_ID_WEIGHTS, !f->separator, f->separator);
}

static bool allocate(wanted_columns *w, size_t most, error *err) {
    w->name_mask = power_of_two_from(4 * most) - 1;
    w->items = memory_zeroed(most, sizeof *w->items, err);
    w->by_name = memory_zeroed(w->name_mask + 1, sizeof *w->by_name, err);
    w->positions = memory_zeroed(most, sizeof *w->positions, err);
    return w->items && w->by_name && w->positions;
}

bool wanted_init(wanted_columns *w, const model_settings *settings, bool labelled,
                 const char *group, error *err) {
    *w = (wanted_columns){.settings = settings, .labelled = labelled};
    if (!allocate(w, 2 * settings->features.count + 4, err))
        return false;
    add_features(w);
    w->feature_count = w->count;
    w->has_weight = labelled && settings->data.weight;
    w->has_count = labelled && settings->data.count;
    if (labelled)
        add_column(w, settings->data.label, ROLE_LABEL, true, NULL);
    if (w->has_weight)
        add_column(w, settings->data.weight, ROLE_WEIGHT, true, NULL);
    if (w->has_count)
        add_column(w, settings->data.count, ROLE_COUNT, true, NULL);
    if (group)
        add_column(w, known_spelling(w, group), ROLE_GROUP, false, NULL);
    return true;
}

void wanted_free(wanted_columns *w) {
    free(w->items);
    free(w->by_name);
    free(w->positions);
}

void wanted_set_path(wanted_columns *w, const partition_list *folders) {
    w->has_some_in_path = false;
    for (wanted_column *c = w->items; c < w->items + w->count; c++) {
        c->is_in_path = false;
        for (size_t i = 0; i < folders->items.count; i++) {
            const partition *p = &folders->items.items[i];
            const wanted_column *named = wanted_find(w, p->name);
            if (named && span_equal(named->name, c->name)) {
                c->is_in_path = w->has_some_in_path = true;
                c->path_value = p->value;
            }
        }
    }
}

bool wanted_without_path(wanted_columns *rest, const wanted_columns *whole, error *err) {
    *rest = (wanted_columns){.settings = whole->settings, .whole = whole};
    if (!allocate(rest, whole->count + 1, err))
        return false;
    rest->items[0].name = span_of(""); /* a table asks for it even if there is no column */
    for (const wanted_column *c = whole->items; c < whole->items + whole->count; c++) {
        if (c->is_in_path)
            continue;
        add_column(rest, c->name.data, c->role, c->is_numeric, c->separator)->ids_of = c->ids_of;
        rest->feature_count += c < whole->items + whole->feature_count;
        rest->labelled |= c == wanted_label(whole);
    }
    return true;
}

size_t find_name(const span *names, size_t count, span name) {
    size_t at = 0;
    while (at < count && !resembles(names[at], name))
        at++;
    return at;
}

size_t wanted_count_named(const wanted_columns *w, const span *names, size_t count) {
    size_t named = 0;
    for (size_t i = 0; i < w->count; i++)
        named += find_name(names, count, w->items[i].name) < count;
    return named;
}

/* The first name from `at` on that matches. A name that another column has exactly is taken. */
static size_t next_match(const wanted_columns *w, const span *names, size_t count, size_t at,
                         span name, bool exactly) {
    for (; at < count; at++)
        if (exactly ? span_equal(names[at], name)
                    : resembles(names[at], name) && !is_wanted_exactly(w, names[at]))
            break;
    return at;
}

static bool has_a_number(const span *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (names[i].size > 0 && isdigit((unsigned char)names[i].data[0]))
            return true;
    return false;
}

static span nearest_free_name(const wanted_columns *w, const span *names, size_t count, span name) {
    span nearest = {0};
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t distance = span_distance(names[i], name);
        if (distance < least && names[i].size > 0 && !is_wanted_exactly(w, names[i])) {
            least = distance;
            nearest = names[i];
        }
    }
    return nearest;
}

bool wanted_refuse_absent(const wanted_column *c, const char *lack, printable nearest, error *err) {
    const char *owner = c->role == ROLE_GROUP ? "--" : "the config's ", *role = role_names[c->role];
    if (c->role == ROLE_COUNT)
        return fail_absent(
            err, c,
            "%s \"%s\" (correct data.count; or if each row is one example, give --set "
            "data.count=null)",
            lack, c->name.data);
    if (nearest.text[0])
        return fail_absent(err, c, "%s \"%s\"; the nearest is \"%s\" (rename the column, or %s%s)",
                           lack, c->name.data, nearest.text, owner, role);
    return fail_absent(err, c, "%s \"%s\" (add it, or change %s%s)", lack, c->name.data, owner,
                       role);
}

bool wanted_read_group(const column *groups, size_t index, uint64_t *id, error *err) {
    bool present;
    return value_as_id(&verbatim_values, groups, index, id, &present, err) &&
           (present || fail(err, ERROR_INVALID, "the group is missing"));
}

static bool refuse_absent(const wanted_columns *w, const wanted_column *c, const span *names,
                          size_t count, names_origin origin, error *err) {
    if (origin == NAMES_FROM_HEADER && wanted_count_named(w, names, count) == 0 &&
        has_a_number(names, count))
        return fail_absent(
            err, c,
            "no column \"%s\": the file seems to have no header (name its columns in "
            "data.columns)",
            c->name.data);
    static const char *const lacks[] = {[NAMES_FROM_HEADER] = "the header has no column",
                                        [NAMES_FROM_SETTINGS] = "data.columns has no column",
                                        [NAMES_FROM_SCHEMA] = "the file has no column"};
    return wanted_refuse_absent(c, lacks[origin],
                                span_printable(nearest_free_name(w, names, count, c->name)), err);
}

static bool locate(const wanted_columns *w, const wanted_column *c, const span *names, size_t count,
                   names_origin origin, size_t *position, error *err) {
    bool exactly = next_match(w, names, count, 0, c->name, true) < count;
    *position = next_match(w, names, count, 0, c->name, exactly);
    if (*position == count) {
        *position = NOT_IN_FILE;
        return c->is_in_path || refuse_absent(w, c, names, count, origin, err);
    }
    size_t rival = next_match(w, names, count, *position + 1, c->name, exactly);
    return rival == count ||
           fail(err, ERROR_INVALID,
                "columns %zu and %zu could both be the %s \"%s\" (rename one of them)",
                *position + 1, rival + 1, role_names[c->role], c->name.data);
}

/* Wanted names that differ only in case may have settled on one column. */
static bool check_unshared(const wanted_columns *w, const size_t *positions, size_t latest,
                           error *err) {
    for (size_t i = 0; i < latest; i++)
        if (positions[i] == positions[latest] && positions[i] != NOT_IN_FILE &&
            !span_equal(w->items[i].name, w->items[latest].name))
            return fail(err, ERROR_INVALID,
                        "column %zu could be \"%s\" or \"%s\" (spell it as the config does)",
                        positions[i] + 1, w->items[i].name.data, w->items[latest].name.data);
    return true;
}

bool wanted_locate(const wanted_columns *w, const span *names, size_t count, names_origin origin,
                   size_t *positions, error *err) {
    for (size_t i = 0; i < w->count; i++)
        if (!locate(w, &w->items[i], names, count, origin, &positions[i], err) ||
            !check_unshared(w, positions, i, err))
            return false;
    return !w->whole || wanted_locate(w->whole, names, count, origin, w->whole->positions, err);
}
