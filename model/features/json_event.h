/* One feedback event in JSON, as the Redis stream and list carry it:
 *
 *   {"label": 1, "features": {"I1": 3, "C1": "68fd1e64", "genres": ["a", "b"]}}
 *
 * with "weight" and "batch_id" optional, or with "impression" or "click" in place of the label. */
#pragma once

#include "base/arena.h"
#include "model/features/columns.h"

/* `examples` holds one, with a column for each key of "features". An absent or null id is empty. */
typedef struct {
    columns examples;
    span batch_id;
    span impression;
    span click;
    bool weight_is_final;
} json_event;

/* The event borrows from the text and from the arena. Bad text is ERROR_INVALID, and the message
 * has the byte offset, from 0. Which keys an event needs together is for the caller to check. */
bool json_event_parse(span text, arena *memory, json_event *event, error *err);
