/* The keys of an exported event's "features": each column that was sent, and each that the model
 * names, since `clickd train` refuses data in which no example has one of those. */
#pragma once

#include "model/features/list_columns.h"
#include "model/settings/settings.h"

typedef struct {
    span name;
    column values; /* without any if the event lacks it */
    bool is_list;
    size_t start; /* for the writer: of the current example's values */
} event_member;

/* With `model` set and all else zeros, it is ready for use. */
typedef struct {
    const model_settings *model;
    ARRAY(event_member) list; /* one for each column, and then those that the model adds */
    list_column *split_lists; /* by feature */
} event_members;

/* Borrows columns that an encoder has accepted, for any model. */
bool event_members_find(event_members *all, const columns *event, bool is_json, error *err);
void event_members_free(event_members *all);
