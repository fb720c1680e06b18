#include "model/settings/features.h"

#include "base/config/scalar.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_MAX_LENGTH = 50 };

static const char *const types[] = {"number", "id", "ids", "sequence", "cross", NULL};
static const char *const transforms[] = {"none", "log", "bucket", "auto", NULL};
static const char *const poolings[] = {"auto", "sum", "mean", NULL};
static const char *const uses[] = {"auto", "wide", "deep", "both", NULL};

/* In a config, "C1..C26" stands for C1, C2 and so on up to C26. */
typedef struct {
    span prefix;
    size_t first, count;
    int digits; /* "f01..f12" keeps its zeros */
} name_range;

static const char **name_at(void *items, size_t index, size_t size) {
    return (const char **)((char *)items + index * size);
}

static span without_number(span name) {
    while (name.size > 0 && isdigit((unsigned char)name.data[name.size - 1]))
        name.size--;
    return name;
}

/* A plain name gives a range with no digits and a count of 1. */
static bool parse_range(const char *name, name_range *range, error *err) {
    const char *dots = strstr(name, "..");
    *range = (name_range){.count = 1};
    if (!dots)
        return true;
    span from = {name, (size_t)(dots - name)}, to = span_of(dots + 2);
    span prefix = without_number(from);
    size_t digits = from.size - prefix.size;
    if (span_equal(prefix, without_number(to)) && digits > 0 && to.size > prefix.size &&
        to.size - prefix.size <= 9) {
        size_t first = strtoul(name + prefix.size, NULL, 10);
        size_t last = strtoul(to.data + prefix.size, NULL, 10);
        *range = (name_range){prefix, first, last - first + 1, (int)digits};
        if (first <= last)
            return true;
    }
    return fail(err, ERROR_USAGE, "\"%s\" is not a range such as C1..C26",
                span_printable(span_of(name)).text);
}

static bool expand_item(const char **item, size_t size, void *out, size_t *count, size_t most,
                        arena *memory, error *err) {
    name_range range;
    if (!parse_range(*item, &range, err))
        return false;
    if (range.count > most - *count)
        return fail(err, ERROR_USAGE, "more than %zu names", most);
    for (size_t i = 0; i < range.count; i++) {
        const char **name = memcpy(name_at(out, *count, size), item, size);
        if (range.digits > 0)
            *name = arena_format(memory, err, "%.*s%0*zu", (int)range.prefix.size,
                                 range.prefix.data, range.digits, range.first + i);
        if (!*name)
            return false;
        for (size_t earlier = 0; earlier < *count; earlier++)
            if (strcmp(*name_at(out, earlier, size), *name) == 0)
                return fail(err, ERROR_USAGE, "%s appears twice", *name);
        ++*count;
    }
    return true;
}

/* `value` is a CONFIG_LIST of structs of `size` bytes that each start with a name. Replaces it by a
 * list with one item for each name. Refuses a name that appears twice, or more than `most`. */
static bool expand_ranges(void *value, size_t size, size_t most, arena *memory, error *err) {
    CONFIG_LIST(char) given, all = {0};
    memcpy(&given, value, sizeof given);
    if (given.count == 0)
        return true;
    all.items = arena_allocate(memory, most, size, err);
    for (size_t i = 0; all.items && i < given.count; i++)
        if (!expand_item(name_at(given.items, i, size), size, all.items, &all.count, most, memory,
                         err))
            return false;
    memcpy(value, &all, sizeof all);
    return all.items != NULL;
}

bool finish_names(void *value, arena *memory, error *err) {
    return expand_ranges(value, sizeof(const char *), MOST_NAMED_COLUMNS, memory, err);
}

bool finish_features(void *value, arena *memory, error *err) {
    return expand_ranges(value, sizeof(feature_settings), MOST_FEATURES, memory, err);
}

/* A key that the feature's type has no use for is more likely a mistake than harmless. */
static const char *misplaced_key(const feature_settings *f) {
    bool has_buckets = f->transform == TRANSFORM_BUCKET || f->transform == TRANSFORM_AUTO;
    bool has_rows = has_buckets || f->type != FEATURE_NUMBER;
    if (f->type != FEATURE_NUMBER && f->transform != TRANSFORM_NONE)
        return "only a number has a transform";
    if (!has_buckets && f->boundaries.count > 0)
        return "only a number with the transform `auto` or `bucket` has boundaries";
    if (has_rows && !isnan(f->scale))
        return "only a number with the transform `none` or `log` has a scale";
    if (!feature_is_list(f) && f->separator)
        return "only the types ids and sequence have a separator";
    if (!feature_is_list(f) && f->type != FEATURE_CROSS && f->pooling == POOLING_MEAN)
        return "only the types ids, sequence and cross have pooling";
    if (f->type != FEATURE_SEQUENCE && (f->target || f->max_length))
        return "only a sequence has a target and a max_length";
    if (!f->target && f->attention)
        return "only a sequence with a target has an attention";
    if (f->type != FEATURE_CROSS && f->of.count > 0)
        return "only a cross has `of`";
    if (f->type == FEATURE_CROSS && f->serve_as)
        return "a cross has no serve_as; give that to the features that it crosses";
    if (f->type == FEATURE_CROSS && f->missing.items)
        return "a cross has no `missing`; give that to the features that it crosses";
    if (f->verbatim && f->type != FEATURE_ID && !feature_is_list(f))
        return "only the types id, ids and sequence can be verbatim";
    if (f->weights && !feature_takes_weights(f))
        return "only the types id and ids have weights";
    if (f->weights && strcmp(f->weights, f->name) == 0)
        return "its weights must be another column";
    if (!has_rows && (f->table || f->dim || f->hash_size))
        return "a number has no table, dim or hash_size, unless its transform is `auto` or "
               "`bucket`";
    return NULL;
}

static bool check_boundaries(const feature_settings *f, error *err) {
    for (size_t i = 1; i < f->boundaries.count; i++)
        if ((float)f->boundaries.items[i] <= (float)f->boundaries.items[i - 1])
            return fail(err, ERROR_USAGE, "%s: boundaries must rise, and %g follows %g", f->name,
                        f->boundaries.items[i], f->boundaries.items[i - 1]);
    return true;
}

static bool check_keys(const feature_settings *f, error *err) {
    const char *mistake = misplaced_key(f);
    return !mistake || fail(err, ERROR_USAGE, "%s: %s", f->name, mistake);
}

/* Whoever gives a number a scale has chosen how the network gets it. */
static bool read_transform(feature_settings *f, arena *memory, error *err) {
    static const field choice = {.kind = FIELD_CHOICE, .choices = transforms};
    if (!f->transform_word && (f->type != FEATURE_NUMBER || !isnan(f->scale)))
        f->transform_word = transforms[TRANSFORM_NONE];
    f->transform = TRANSFORM_AUTO;
    return !f->transform_word ||
           scalar_parse(&choice, f->transform_word, &f->transform, memory, err) ||
           fail_at(err, "%s: transform", f->name);
}

bool feature_settle_transform(feature_settings *f, const feature_settings *before, error *err) {
    if (!f->transform_word && before && before->type == f->type)
        f->transform = before->transform;
    f->transform_word = transforms[f->transform];
    if (!feature_gives_ids(f) && f->transform != TRANSFORM_AUTO && isnan(f->scale))
        f->scale = 1;
    return check_keys(f, err);
}

static bool finish_feature(void *value, arena *memory, error *err) {
    feature_settings *f = value;
    if (strlen(f->name) > LONGEST_NAME || strlen(feature_attention(f)) > LONGEST_NAME)
        return fail(err, ERROR_USAGE, "a name may have at most %d bytes", LONGEST_NAME);
    if (!read_transform(f, memory, err) || !check_keys(f, err))
        return false;
    if (f->type == FEATURE_CROSS && (f->of.count < 2 || f->of.count > MOST_CROSS_PARTS))
        return fail(err, ERROR_USAGE, "%s: a cross needs `of`, a list of 2 to %d features", f->name,
                    MOST_CROSS_PARTS);
    if (feature_is_list(f) && !f->separator)
        f->separator = "|";
    if (f->serve_as && f->separator && strstr(f->serve_as, f->separator))
        return fail(err, ERROR_USAGE, "%s: serve_as is one id, so it cannot hold the separator %s",
                    f->name, f->separator);
    if (f->pooling == POOLING_AUTO)
        f->pooling = f->type == FEATURE_SEQUENCE ? POOLING_MEAN : POOLING_SUM;
    if (f->type == FEATURE_SEQUENCE && f->max_length == 0)
        f->max_length = USUAL_MAX_LENGTH;
    f->factor = isnan(f->scale) ? 1.0f : (float)f->scale;
    return check_boundaries(f, err);
}

const field name_item = {.kind = FIELD_TEXT, .required = true};

static bool finish_missing_word(void *value, arena *memory, error *err) {
    (void)memory;
    return *(const char **)value ||
           fail(err, ERROR_USAGE, "YAML reads a bare null or ~ as nothing (put it in quotes)");
}

static const field missing_item = {.kind = FIELD_TEXT, .finish = finish_missing_word};

static const field boundary_item = {
    .kind = FIELD_REAL, .required = true, .min = -FLT_MAX, .max = FLT_MAX};

static const field feature_fields[] = {
    {FIELD(feature_settings, name, FIELD_TEXT), .required = true},
    {FIELD(feature_settings, type, FIELD_CHOICE), .required = true, .choices = types},
    {.key = "transform", .kind = FIELD_TEXT, .offset = offsetof(feature_settings, transform_word)},
    {FIELD(feature_settings, boundaries, FIELD_LIST), .min = 1, .max = 10000,
     .item = &boundary_item, .item_size = sizeof(double)},
    {FIELD(feature_settings, scale, FIELD_REAL), .min = 1e-30, .max = 1e15},
    {FIELD(feature_settings, pooling, FIELD_CHOICE), .choices = poolings},
    {FIELD(feature_settings, separator, FIELD_TEXT)},
    {FIELD(feature_settings, missing, FIELD_LIST), .max = MOST_MISSING_VALUES,
     .item = &missing_item, .item_size = sizeof(const char *)},
    {FIELD(feature_settings, verbatim, FIELD_SWITCH)},
    {FIELD(feature_settings, weights, FIELD_TEXT)},
    {FIELD(feature_settings, target, FIELD_TEXT)},
    {FIELD(feature_settings, attention, FIELD_TEXT)},
    {FIELD(feature_settings, max_length, FIELD_COUNT), .min = 1, .max = 100000},
    {FIELD(feature_settings, of, FIELD_LIST), .max = MOST_NAMED_COLUMNS, .item = &name_item,
     .item_size = sizeof(const char *), .finish = finish_names},
    {FIELD(feature_settings, use, FIELD_CHOICE), .choices = uses},
    {FIELD(feature_settings, table, FIELD_TEXT)},
    {FIELD(feature_settings, dim, FIELD_COUNT), .min = 1, .max = WIDEST_VECTOR},
    {FIELD(feature_settings, hash_size, FIELD_COUNT), .min = 1, .max = UINT32_MAX},
    {FIELD(feature_settings, context, FIELD_SWITCH)},
    {FIELD(feature_settings, serve_as, FIELD_TEXT)},
    {0},
};

const field feature_item = {
    .kind = FIELD_SECTION, .required = true, .fields = feature_fields, .finish = finish_feature};
