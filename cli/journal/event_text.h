/* Writes the examples of an event as JSON feedback events, one a line, so that each value means to
 * a reader what it meant to the daemon. */
#pragma once

#include "base/time_text.h"
#include "model/features/list_columns.h"
#include "model/settings/settings.h"

#include <stdio.h>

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

/* With `members.model`, `until` and `journal` set and all else zeros, it is ready for
 * event_text_begin. */
typedef struct {
    event_members members;
    time_text until;  /* where the export ends */
    time_text time;   /* when the daemon received the event at hand */
    uint64_t journal; /* the journal's id */
    span json;
    uint32_t example; /* the one that each member's `start` is at */
} event_text;

/* Borrows columns that an encoder has accepted, for any model, and any JSON that they were parsed
 * from. */
bool event_text_begin(event_text *t, const columns *event, span json, error *err);
void event_text_free(event_text *t);

typedef struct {
    uint32_t index; /* within the event at hand */
    bool clicked;
    float weight;   /* final: it has been corrected for any sampling */
    uint64_t place; /* the journal's examples before this one */
} exported_example;

/* Fastest when the examples of an event come in their order. */
void event_text_write(event_text *t, exported_example e, FILE *out);
