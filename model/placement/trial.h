/* A short race between a card and the CPU, on requests whose rows are all cached. */
#pragma once

#include "model/placement/requests.h"

enum { MOST_TRIAL_LANES = 8 };

/* Scores the same request on `lanes` threads at once, for about a tenth of a second. The rate is in
 * candidates a second, over all lanes. */
bool trial_measure(const specimen *s, const backend *device, precision_kind precision,
                   unsigned lanes, request_plan plan, double *rate, error *err);
