#include "daemon/api/rest/scores_json.h"

#include <stdio.h>

enum { LONGEST_SCORE = sizeof ",-1.23456789e-38" };

const char *scores_json(const prediction_result *result, arena *memory, error *err) {
    char *text = arena_allocate(memory, result->count + 1, LONGEST_SCORE, err), *at = text;
    if (!text)
        return NULL;
    *at++ = '[';
    for (uint32_t i = 0; i < result->count; i++)
        at += snprintf(at, LONGEST_SCORE, "%s%.9g", i ? "," : "", result->scores[i]);
    *at = ']';
    return text;
}

json_t *scoring_facts_json(const prediction_result *result) {
    return json_pack("{sI sI sI}", "step", (json_int_t)result->step, "unknown_ids",
                     (json_int_t)result->unknown_ids, "degraded_ids",
                     (json_int_t)result->degraded_ids);
}

const char *json_text_with(json_t *object, const char *key, const char *value, arena *memory,
                           error *err) {
    const char *text = json_text(object, false, memory, err);
    json_decref(object);
    return text ? arena_format(memory, err, "{\"%s\":%s,%s\n", key, value, text + 1) : NULL;
}
