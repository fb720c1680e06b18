/* The quality gate: a candidate against the serving version, on the journal's latest labels. Each
 * side's score of an example is from before that side learned it, if it has. */
#pragma once

#include "daemon/serving/version.h"

typedef struct {
    bool applies; /* there were enough examples, with both labels */
    bool refuses;
    bool reads_nothing; /* the serving version can read enough examples, and the candidate none of
                           them */
    quality serving, candidate;
} gate_result;

/* Both versions' learning must be held. `tolerance` is the share by which logloss may be worse. */
bool gate_judge(journal *j, version *old, version *next, double tolerance, gate_result *result,
                error *err);

/* Sets an ERROR_PRECONDITION with both sides' figures. */
void gate_explain_refusal(const gate_result *result, error *err);

json_t *gate_to_json(const gate_result *result);
