/* A feedback event, from any source. It is decoded once to be accepted and again to be learned, by
 * the same code. */
#pragma once

#include "daemon/journal/journal.h"
#include "model/features/wire_columns.h"

enum { LARGEST_EVENT = 16 << 20 };

/* Borrows from the bytes and the arena. */
typedef struct {
    columns examples; /* labelled 0 if they are impressions; none if there are only clicks */
    event_ids ids;
    span batch_id;
    const char *model;      /* empty when the event names none */
    bool weights_are_final; /* no sampling rate applies to the weights */
} feedback_event;

/* An empty arena with a limit that any sound event fits in. */
arena event_arena(void);

bool event_from_message(const Clickd__V1__Feedback *message, arena *memory, feedback_event *event,
                        error *err);

/* Decodes the payload of a RECORD_PROTOBUF or a RECORD_JSON. */
bool event_decode(record_kind kind, span payload, arena *memory, feedback_event *event, error *err);
