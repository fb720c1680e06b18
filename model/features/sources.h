/* Finds each feature's column in a block, for the encoder. */
#pragma once

#include "model/features/list_columns.h"
#include "model/features/values.h"

typedef enum { FEATURE_UNKNOWN, FEATURE_ABSENT } feature_mismatch;

/* Hears of each column that is no feature, and of each feature that has no column. */
typedef struct {
    void (*notice)(void *context, feature_mismatch mismatch, span name);
    void *context;
} feature_observer;

/* Where a feature's values come from in the block at hand. */
typedef struct {
    const column *column;  /* NULL when absent */
    const column *weights; /* NULL unless the feature's `weights` column has come */
    const float *numbers;  /* the fast path of a number: one float for each example */
    size_t next;           /* the column's first value that is still to be read */
    float number;          /* of a number without that: the last that was read, for its bucket */
    uint32_t missing;      /* of a plain number: the values read so far that were missing */
} feature_source;

/* The fast path of a field: one value for each example, and no hash_size. */
typedef struct {
    const int64_t *ids;
    const token *tokens;
    const value_rules *rules;
} plain_ids;

static inline plain_ids plain_ids_of(const column *c, const value_rules *rules) {
    return (plain_ids){c->kind == VALUES_IDS ? c->ids : NULL,
                       c->kind == VALUES_TOKENS ? c->tokens : NULL, rules};
}

/* A `serve_as` value, as a column that stands for every example. */
typedef struct {
    token value;
    column column;
} fixed_column;

typedef struct {
    const model_settings *settings;
    feature_observer observer;
    feature_source *items; /* by feature */
    fixed_column *fixed;   /* by feature */
    value_rules *rules;    /* by feature */
    list_column *lists;    /* by feature */
    plain_ids *plain;      /* by field */
    bool has_id_weights;   /* whether any column of the block at hand has them */
    size_t bytes_reread;   /* of the block's context, over all its examples */
    /* Open addressing over the names of columns: 0, or 2 * the feature's number, plus 1 for its own
     * column or 2 for that of its weights. */
    uint16_t *by_name;
    size_t name_mask;
} feature_sources;

/* Borrows the settings. Free the sources even if this fails. */
bool sources_init(feature_sources *s, const model_settings *settings, feature_observer observer,
                  error *err);
void sources_free(feature_sources *s);

/* Checks the columns' shapes too. The sources borrow from the block. */
bool sources_match(feature_sources *s, const columns *input, error *err);

/* Puts the place before the message: a file's line and column, or a request's example. */
bool fail_in_example(const columns *input, uint32_t example, const char *kind, const char *name,
                     error *err);

/* Whether there are context features, all shared or absent. If so, counts their `fields`. */
bool sources_share_context(const feature_sources *s, uint32_t *fields);

static inline feature_source *source_of(const feature_sources *s, const feature_settings *f) {
    return &s->items[(f->bucket_of ? f->bucket_of : f) - s->settings->features.items];
}

static inline const value_rules *rules_of(const feature_sources *s, const feature_source *source) {
    return &s->rules[source - s->items];
}

/* The id that stands for the feature's missing values in this request. A `serve_as` value is the
 * model's own, so no request's sentinel applies to it. */
static inline id_sentinel sentinel_of(const columns *input, const feature_settings *f) {
    if (!feature_has_column(f, input->labels != NULL))
        return (id_sentinel){0};
    return feature_is_list(f) ? input->padding_id : input->missing_id;
}
