/* Writes the rows of an event as JSON feedback events, one a line, so that each value means to a
 * reader what it meant to the daemon. */
#pragma once

#include "base/memory.h"
#include "base/time_text.h"
#include "model/features/columns.h"
#include "model/settings.h"

#include <stdio.h>

typedef struct {
    size_t start; /* of the current row's values */
    bool is_list;
} column_cursor;

/* With `model` and `until` set and all else zeros, it is ready for event_text_begin. */
typedef struct {
    const model_settings *model; /* every row has its features, and its lists are always arrays */
    time_text until;             /* where the export ends */
    const columns *rows;
    span json;
    uint32_t row;
    ARRAY(column_cursor) cursors; /* by column */
    ARRAY(const feature_settings *) absent;
} event_text;

/* Borrows columns that an encoder has accepted, for any model, and any JSON that they were parsed
 * from. */
bool event_text_begin(event_text *t, const columns *rows, span json, error *err);
void event_text_free(event_text *t);

/* The weight is final: it has been corrected for any sampling. Fastest with rows that rise. */
void event_text_write(event_text *t, uint32_t row, bool clicked, float weight, FILE *out);
