/* Writes the rows of an event as JSON feedback events, one a line, so that each value means to a
 * reader what it meant to the daemon. */
#pragma once

#include "base/memory.h"
#include "model/features/columns.h"

#include <stdio.h>

/* All zeros is ready for event_text_begin. */
typedef struct {
    const columns *rows;
    uint32_t row;         /* that `starts` is for */
    ARRAY(size_t) starts; /* by feature: where that row's values begin */
} event_text;

/* Borrows columns that an encoder has accepted, for any model. */
bool event_text_begin(event_text *t, const columns *rows, error *err);
void event_text_free(event_text *t);

/* Fastest with rows that rise. A weight of 1 is left out. */
void event_text_write(event_text *t, uint32_t row, bool clicked, float weight, FILE *out);
