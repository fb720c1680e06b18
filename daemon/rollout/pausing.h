/* Pausing and resuming the serving version's learning. Each call returns its report, or NULL. */
#pragma once

#include "daemon/serving/served_model.h"

/* From any thread. Resuming after the breaker has tripped vouches for all feedback that waits. */
json_t *pausing_pause(served_model *s, error *err);
json_t *pausing_resume(served_model *s, error *err);

/* On the control thread. Resumes, but skips the feedback that waits and was received before
 * `until`, impressions in the join included. With `since`, the skipped span begins there instead,
 * and what was already learned of the span is struck from the journal's history too. */
json_t *pausing_skip(served_model *s, const uint64_t *since, uint64_t until, error *err);
