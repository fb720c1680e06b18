/* The config's `features`. */
#pragma once

#include "base/config/bind.h"

enum { MOST_FEATURES = 2000, LONGEST_NAME = 200, MOST_CROSS_PARTS = 8, WIDEST_VECTOR = 1024 };
enum { MOST_MISSING_VALUES = 32 };

typedef CONFIG_LIST(const char *) name_list;

typedef enum {
    FEATURE_NUMBER,
    FEATURE_ID,
    FEATURE_IDS,
    FEATURE_SEQUENCE,
    FEATURE_CROSS,
} feature_type;

/* TRANSFORM_AUTO gives a standardised logarithm, and a bucket beside it. */
typedef enum { TRANSFORM_NONE, TRANSFORM_LOG, TRANSFORM_BUCKET, TRANSFORM_AUTO } transform_kind;

/* Bound settings never hold an AUTO: it has become what it stands for. */
typedef enum { POOLING_AUTO, POOLING_SUM, POOLING_MEAN } pooling_kind;
typedef enum { USE_AUTO, USE_WIDE, USE_DEEP, USE_BOTH } feature_use;

typedef struct feature_settings {
    const char *name;
    feature_type type;
    feature_use use;
    bool context;
    bool verbatim;                  /* id, ids, sequence: no two spellings are one id */
    const char *serve_as;           /* NULL unless it is fixed when serving */
    const char *transform_word;     /* as given: may be NULL until it is settled */
    CONFIG_LIST(double) boundaries; /* bucket; may be empty */
    double scale;                   /* number that gives no id; NaN for other features */
    pooling_kind pooling;
    const char *separator;   /* ids, sequence: between the values in one text */
    name_list missing;       /* as given: `items` is NULL for the default words */
    const char *weights;     /* id, ids: the column with a number for each id; may be NULL */
    const char *target;      /* sequence; may be NULL */
    const char *attention;   /* sequence with a target, as given: may be NULL */
    uint32_t max_length;     /* sequence */
    name_list of;            /* cross */
    const char *table;       /* as given: may be NULL */
    uint32_t dim, hash_size; /* as given: may be 0 */

    /* Derived. */
    transform_kind transform;
    uint32_t place; /* among the model's fields, or among its numbers */
    uint32_t table_number;
    float factor;      /* its scale, or 1 */
    uint32_t width;    /* the floats that it gives the deep part */
    bool keeps_places; /* it is scored together with another sequence, place by place */
    const struct feature_settings *attends;  /* the target, if the architecture has attention */
    const struct feature_settings **crossed; /* one for each name in `of` */
    /* A number with TRANSFORM_AUTO has its bucket as a field that is in no list of features. */
    struct feature_settings *bucket;
    const struct feature_settings *bucket_of;
} feature_settings;

typedef CONFIG_LIST(feature_settings) feature_list;

static inline bool feature_gives_ids(const feature_settings *f) {
    return f->type != FEATURE_NUMBER || f->transform == TRANSFORM_BUCKET;
}

/* The field that gives a feature's ids: the feature itself, its bucket, or NULL for none. */
static inline const feature_settings *feature_field(const feature_settings *f) {
    return feature_gives_ids(f) ? f : f->bucket;
}

static inline bool feature_is_list(const feature_settings *f) {
    return f->type == FEATURE_IDS || f->type == FEATURE_SEQUENCE;
}

/* The ids of a bucket and of a cross are worked out, so nobody knows them. */
static inline bool feature_is_given_ids(const feature_settings *f) {
    return f->type == FEATURE_ID || feature_is_list(f);
}

static inline bool feature_takes_weights(const feature_settings *f) {
    return f->type == FEATURE_ID || f->type == FEATURE_IDS;
}

/* Sequences whose attention has the same name are scored together. */
static inline const char *feature_attention(const feature_settings *f) {
    return f->attention ? f->attention : f->name;
}

static inline bool features_attend_together(const feature_settings *a, const feature_settings *b) {
    return a != b && a->attends && b->attends &&
           strcmp(feature_attention(a), feature_attention(b)) == 0;
}

/* Whether the feature's values come with the examples. Those without labels are being served. */
static inline bool feature_has_column(const feature_settings *f, bool labelled) {
    return f->type != FEATURE_CROSS && (labelled || !f->serve_as);
}

/* Gives a bound feature whose config names no transform the one that it has in `before`, which is
 * the same feature under existing weights; or, if that is NULL, the default. */
bool feature_settle_transform(feature_settings *f, const feature_settings *before, error *err);

/* For the binder: a name in a list, a feature, and the `finish` of a list of each. */
extern const field name_item, feature_item;
enum { MOST_NAMED_COLUMNS = 10000 };
bool finish_names(void *value, arena *memory, error *err);
bool finish_features(void *value, arena *memory, error *err);
