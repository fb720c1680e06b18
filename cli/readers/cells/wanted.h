/* The columns that a model wants from a file, and where a header puts them. */
#pragma once

#include "cli/readers/cells/partitions.h"
#include "model/settings/settings.h"

typedef enum {
    ROLE_FEATURE,
    ROLE_ID_WEIGHTS,
    ROLE_LABEL,
    ROLE_WEIGHT,
    ROLE_COUNT,
    ROLE_GROUP
} column_role;

typedef struct {
    span name;
    column_role role;
    bool is_numeric;                /* it holds numbers, however they are spelt */
    const char *separator;          /* between the values in a cell; NULL if a cell is one value */
    const feature_settings *ids_of; /* the feature whose ids it holds; or NULL */
    size_t first_of_name;           /* its own number, unless an earlier column has the same name */
    bool is_in_path;                /* a folder above the file at hand gives it, as path_value */
    span path_value;
} wanted_column;

/* The `items` are the features in the settings' order, and the columns that weigh their ids:
 * `feature_count` in all. The label, weight, count and group follow, as far as they are wanted. */
typedef struct wanted_columns {
    const model_settings *settings;
    bool labelled;
    wanted_column *items;
    size_t count, feature_count;
    bool has_weight, has_count;
    uint16_t *by_name; /* open addressing; a column's number plus 1, or 0 */
    size_t name_mask;
    bool has_some_in_path;
    size_t *positions; /* with some in the path: of each column in a table's latest header */
    const struct wanted_columns *whole; /* set by wanted_without_path; else NULL */
} wanted_columns;

/* Borrows the settings and `group`, which may be NULL. */
bool wanted_init(wanted_columns *w, const model_settings *settings, bool labelled,
                 const char *group, error *err);
void wanted_free(wanted_columns *w);

/* NULL if the rows need no label. */
static inline const wanted_column *wanted_label(const wanted_columns *w) {
    return w->labelled ? &w->items[w->feature_count] : NULL;
}

/* NULL if each row is one example. */
static inline const wanted_column *wanted_example_count(const wanted_columns *w) {
    return w->has_count ? wanted_label(w) + 1 + w->has_weight : NULL;
}

/* Whether the column is the label or the example's weight. */
static inline bool wanted_is_outcome(const wanted_columns *w, const wanted_column *c) {
    return w->labelled && c >= wanted_label(w) && c <= wanted_label(w) + w->has_weight;
}

/* Whether no earlier column has the same name. */
static inline bool wanted_is_first(const wanted_columns *w, const wanted_column *c) {
    return c == w->items + c->first_of_name;
}

/* Notes which columns the folders above the next file give. Borrows the list. */
void wanted_set_path(wanted_columns *w, const partition_list *folders);

/* The columns that a table's header must have: all but those in the path. To locate them also sets
 * `whole->positions`. Free `rest` even if this fails. */
bool wanted_without_path(wanted_columns *rest, const wanted_columns *whole, error *err);

/* The first column of exactly this name, or else but for case and spaces; or NULL. */
const wanted_column *wanted_find(const wanted_columns *w, span name);

/* As fail(), for data that lacks the wanted column `c`. */
#define fail_absent(err, c, ...)                                                                   \
    fail_with_code(err, (c)->role == ROLE_WEIGHT ? CODE_NO_WEIGHT_COLUMN : CODE_NONE,              \
                   ERROR_INVALID, __VA_ARGS__)

/* Fails with `lack`, the column's name, the nearest name unless that is empty, and a way out. */
bool wanted_refuse_absent(const wanted_column *c, const char *lack, printable nearest, error *err);

/* A value of the group column as an id. A missing one is ERROR_INVALID. */
bool wanted_read_group(const column *groups, size_t index, uint64_t *id, error *err);

/* The position of the first of `names` that is `name` but for case and spaces; else `count`. */
size_t find_name(const span *names, size_t count, span name);

/* How many of the wanted columns are among `names`. */
size_t wanted_count_named(const wanted_columns *w, const span *names, size_t count);

typedef enum { NAMES_FROM_HEADER, NAMES_FROM_SETTINGS, NAMES_FROM_SCHEMA } names_origin;

#define NOT_IN_FILE SIZE_MAX

/* Sets the position among `names` of each wanted column. An exact match wins. A column that is in
 * the path may be NOT_IN_FILE. */
bool wanted_locate(const wanted_columns *w, const span *names, size_t count, names_origin origin,
                   size_t *positions, error *err);
