/* Scores in JSON replies. They bypass jansson, which would allocate for each and print 17 digits.
 * All text lives in the arena, and is NULL on failure. */
#pragma once

#include "base/json/json.h"
#include "daemon/serving/prediction.h"

/* An array whose numbers read back as the same floats. */
const char *scores_json(const prediction_result *result, arena *memory, error *err);

/* An object of the step and the counts of ids. */
json_t *scoring_facts_json(const prediction_result *result);

/* The text of an object that is not empty, with one more member whose value is text already.
 * Releases the object. */
const char *json_text_with(json_t *object, const char *key, const char *value, arena *memory,
                           error *err);
