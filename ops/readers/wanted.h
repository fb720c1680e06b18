/* The columns that a model wants from a file, and where a header puts them. */
#pragma once

#include "model/settings.h"

typedef struct {
    span name;
    const char *role;               /* for messages: "feature", "label", "weight" or "group" */
    bool is_numeric;                /* it holds numbers, however they are spelt */
    const char *separator;          /* between the values in a cell; NULL if a cell is one value */
    const feature_settings *ids_of; /* the feature whose ids it holds; or NULL */
    size_t first_of_name;           /* its own number, unless an earlier column has the same name */
} wanted_column;

/* The features in the settings' order and the columns that weigh their ids, which together are
 * `feature_count`. Then those of label, weight and group that are wanted. */
typedef struct {
    const model_settings *settings;
    bool labelled;
    wanted_column *items;
    size_t count, feature_count;
    bool has_weight;
    uint16_t *by_name; /* open addressing; a column's number plus 1, or 0 */
    size_t name_mask;
} wanted_columns;

/* Borrows the settings and `group`, which may be NULL. */
bool wanted_init(wanted_columns *w, const model_settings *settings, bool labelled,
                 const char *group, error *err);
void wanted_free(wanted_columns *w);

/* NULL if the rows need no label. */
static inline const wanted_column *wanted_label(const wanted_columns *w) {
    return w->labelled ? &w->items[w->feature_count] : NULL;
}

/* The first column of exactly this name, or else but for case and spaces; or NULL. */
const wanted_column *wanted_find(const wanted_columns *w, span name);

/* Sets the error: `lack`, the column's name, the nearest name unless that is empty, the way out. */
void wanted_refuse_absent(const wanted_column *c, const char *lack, printable nearest, error *err);

/* The position of the first of `names` that is `name` but for case and spaces; else `count`. */
size_t find_name(const span *names, size_t count, span name);

/* How many of the wanted columns are among `names`. */
size_t wanted_count_named(const wanted_columns *w, const span *names, size_t count);

typedef enum { NAMES_FROM_HEADER, NAMES_FROM_SETTINGS, NAMES_FROM_SCHEMA } names_origin;

/* Sets the position among `names` of each wanted column. An exact match wins. */
bool wanted_locate(const wanted_columns *w, const span *names, size_t count, names_origin origin,
                   size_t *positions, error *err);
