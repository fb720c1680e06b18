/* Works out what the features mean together: their tables, their order, and whom they refer to. */
#include "model/settings/internal.h"

#include "base/memory.h"

enum { RANKS = 4 };

const feature_settings *model_feature(const model_settings *s, const char *name) {
    for (size_t i = 0; i < s->features.count; i++)
        if (strcmp(s->features.items[i].name, name) == 0)
            return &s->features.items[i];
    return NULL;
}

uint32_t model_table_number(const model_settings *s, const char *name) {
    for (uint32_t i = 0; i < s->tables.count; i++)
        if (strcmp(s->tables.items[i].name, name) == 0)
            return i;
    return NO_TABLE;
}

static bool settle_use(const network_settings *n, feature_settings *f, error *err) {
    bool has_wide_part = n->type == ARCHITECTURE_WIDE_DEEP || n->type == ARCHITECTURE_DEEPFM;
    bool feeds_nothing =
        n->hidden.count == 0 && has_wide_part && (network_is_linear(n) || !feature_gives_ids(f));
    if (f->use == USE_DEEP && feeds_nothing)
        return fail(err, ERROR_USAGE, "`use: deep` needs hidden layers, and model.hidden is empty");
    if (f->use == USE_AUTO && !feeds_nothing && (!has_wide_part || f->type == FEATURE_SEQUENCE))
        f->use = USE_DEEP;
    else if (f->use == USE_AUTO)
        f->use = USE_BOTH;
    return true;
}

static const feature_settings *find_field(const model_settings *s, const char *name, error *err) {
    const feature_settings *f = model_feature(s, name);
    if (!f)
        error_set(err, ERROR_USAGE, "there is no feature \"%s\"", name);
    else if (!feature_field(f))
        error_set(err, ERROR_USAGE, "%s has no buckets; give it `transform: auto` or `bucket`",
                  name);
    return f ? feature_field(f) : NULL;
}

static bool link_cross(model_settings *s, feature_settings *f, error *err) {
    f->crossed = arena_allocate(&s->memory, f->of.count, sizeof(feature_settings *), err);
    for (size_t i = 0; f->crossed && i < f->of.count; i++) {
        const feature_settings *part = f->crossed[i] = find_field(s, f->of.items[i], err);
        if (!part)
            return false;
        if (part->type == FEATURE_CROSS)
            return fail(err, ERROR_USAGE, "%s is a cross itself; list what it crosses", part->name);
        if (f->context && !part->context)
            return fail(err, ERROR_USAGE, "it cannot be context, because %s is not", part->name);
    }
    return f->crossed != NULL;
}

static bool link_target(const model_settings *s, feature_settings *f, error *err) {
    const feature_settings *target = find_field(s, f->target, err);
    if (!target)
        return false;
    if (target->type == FEATURE_SEQUENCE)
        return fail(err, ERROR_USAGE, "its target must not be a sequence, as %s is", target->name);
    if (s->model.type == ARCHITECTURE_DIN && f->use != USE_WIDE)
        f->attends = target;
    return true;
}

static const char *table_name(const model_settings *s, const feature_settings *f) {
    if (!f->table && f->target)
        f = model_feature(s, f->target);
    return f->table ? f->table : f->name;
}

/* Features that share a table need not all repeat its dim and hash_size, but must not differ. */
static bool agree(uint32_t *shared, uint32_t given, const char *key, const char *table,
                  error *err) {
    if (given && *shared && given != *shared)
        return fail(err, ERROR_USAGE, "its %s is %u, but another feature gives the table %s %u",
                    key, given, table, *shared);
    if (given)
        *shared = given;
    return true;
}

static bool join_table(model_settings *s, feature_settings *f, error *err) {
    const char *name = table_name(s, f);
    f->table_number = model_table_number(s, name);
    if (f->table_number == NO_TABLE) {
        f->table_number = (uint32_t)s->tables.count++;
        s->tables.items[f->table_number] = (table_settings){.name = name, .verbatim = f->verbatim};
    }
    table_settings *table = &s->tables.items[f->table_number];
    if (table->verbatim != f->verbatim)
        return fail(err, ERROR_USAGE, "all features of the table %s must be verbatim, or none",
                    name);
    return agree(&table->dim, f->dim, "dim", name, err) &&
           agree(&table->hash_size, f->hash_size, "hash_size", name, err);
}

static bool link_feature(model_settings *s, feature_settings *f, error *err) {
    return settle_use(&s->model, f, err) && (f->type != FEATURE_CROSS || link_cross(s, f, err)) &&
           (!f->target || link_target(s, f, err)) &&
           (!feature_gives_ids(f) || join_table(s, f, err));
}

/* The features in the config's order, each followed by any bucket that it has. */
typedef CONFIG_LIST(feature_settings *) input_list;

static bool list_inputs(model_settings *s, input_list *inputs, error *err) {
    inputs->items = arena_allocate(&s->memory, 2 * s->features.count, sizeof(void *), err);
    for (size_t i = 0; inputs->items && i < s->features.count; i++) {
        feature_settings *f = inputs->items[inputs->count++] = &s->features.items[i];
        if (f->transform != TRANSFORM_AUTO)
            continue;
        feature_settings *bucket = arena_allocate(&s->memory, 1, sizeof *bucket, err);
        if (!bucket)
            return false;
        *bucket = *f;
        bucket->transform = TRANSFORM_BUCKET;
        bucket->pooling = POOLING_MEAN;
        bucket->bucket_of = f;
        f->bucket = inputs->items[inputs->count++] = bucket;
    }
    return inputs->items != NULL;
}

/* A table has vectors only if the deep part reads them. */
static void settle_widths(model_settings *s, input_list inputs) {
    bool read[MOST_FEATURES] = {0};
    for (size_t i = 0; i < inputs.count; i++) {
        feature_settings *f = inputs.items[i];
        if (f->use == USE_WIDE || network_is_linear(&s->model))
            continue;
        uint32_t dim = feature_gives_ids(f) ? s->tables.items[f->table_number].dim : 1;
        f->width = dim ? dim : s->model.dim;
        if (feature_gives_ids(f))
            read[f->table_number] = true;
    }
    for (size_t i = 0; i < s->tables.count; i++) {
        table_settings *table = &s->tables.items[i];
        table->dim = !read[i] ? 0 : table->dim ? table->dim : s->model.dim;
        s->widest_dim = (uint32_t)size_max(s->widest_dim, table->dim);
    }
}

static void find_joint_histories(model_settings *s) {
    feature_settings *first = s->features.items, *end = first + s->features.count;
    for (feature_settings *f = first; s->data.value_rules != FIRST_VALUE_RULES && f < end; f++)
        for (const feature_settings *other = first; f->attends && other < end; other++)
            f->keeps_places |= features_attend_together(f, other);
}

static unsigned rank_of(const feature_settings *f) {
    if (feature_gives_ids(f))
        return 2 * !f->context + (f->type == FEATURE_CROSS);
    return f->use == USE_DEEP ? 0 : f->use == USE_BOTH ? 1 : 2;
}

static void put_in_order(model_settings *s, input_list inputs) {
    for (unsigned rank = 0; rank < RANKS; rank++) {
        for (size_t i = 0; i < inputs.count; i++) {
            feature_settings *f = inputs.items[i];
            feature_order *order = feature_gives_ids(f) ? &s->fields : &s->numbers;
            if (rank_of(f) != rank)
                continue;
            f->place = (uint32_t)order->count++;
            order->items[f->place] = f;
        }
    }
}

bool derive_fields(model_settings *s, error *err) {
    size_t most = s->features.count;
    s->fields.items = arena_allocate(&s->memory, most, sizeof(feature_settings *), err);
    s->numbers.items = arena_allocate(&s->memory, most, sizeof(feature_settings *), err);
    s->tables.items = arena_allocate(&s->memory, most, sizeof *s->tables.items, err);
    input_list inputs = {0};
    if (!s->fields.items || !s->numbers.items || !s->tables.items || !list_inputs(s, &inputs, err))
        return false;
    for (size_t i = 0; i < inputs.count; i++) {
        feature_settings *f = inputs.items[i];
        if (strcmp(f->name, s->data.label) == 0)
            return fail(err, ERROR_USAGE, "%s is the label, so it cannot be a feature", f->name);
        if (f->weights && strcmp(f->weights, s->data.label) == 0)
            return fail(err, ERROR_USAGE, "%s is the label, so it cannot weigh ids", f->weights);
        if (!link_feature(s, f, err))
            return fail_at(err, "feature %s", f->name);
    }
    find_joint_histories(s);
    settle_widths(s, inputs);
    put_in_order(s, inputs);
    return true;
}
