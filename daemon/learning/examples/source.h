/* Decodes the events that a walk's examples were received in. One thread at a time. */
#pragma once

#include "daemon/journal/event.h"
#include "daemon/learning/examples/walk.h"

typedef struct {
    journal *journal;
    journal_record record; /* that holds the event */
    feedback_event event;
    span json; /* the event as it was received; empty if that was protobuf */

    transaction reading;
    ARRAY(char) payload;
    arena memory;
} event_source;

/* Borrows the journal. */
event_source event_source_for(journal *j);
void event_source_free(event_source *s);

/* Decodes the event of a PASSAGE_EXAMPLES. It is valid until the next call. */
bool event_source_decode(event_source *s, const passage *p, error *err);
