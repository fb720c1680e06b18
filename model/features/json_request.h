/* A request for scores in JSON, whose features are written as those of an event are:
 *
 *   {"context": {"user": 7}, "candidates": [{"item": "a"}, {"item": "b", "tags": [1, 2]}]}
 *
 * or {"features": {...}} for one example. "model" is optional. */
#pragma once

#include "base/arena.h"
#include "model/features/columns.h"

typedef struct {
    columns input;
    const char *model; /* empty when it names none */
} json_request;

/* The request borrows from the text and from the arena. Bad text is ERROR_INVALID. */
bool json_request_parse(span text, arena *memory, json_request *request, error *err);
