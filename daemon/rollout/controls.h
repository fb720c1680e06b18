/* What operators do to the serving version's learning. Each returns its report, or NULL. */
#pragma once

#include "daemon/api/service.h"

/* From any thread. Resuming after the breaker has tripped vouches for all that waits. */
json_t *control_pause(service *s, error *err);
json_t *control_resume(service *s, error *err);

/* The rest are for the control thread only. */

/* Resumes without what waits and was received before `until`, impressions in the join included.
 * With `since`, the span begins there instead, and what was learned of it is struck from the
 * journal's history too. */
json_t *control_skip(service *s, const uint64_t *since, uint64_t until, error *err);

/* Removes the rows of a feature's ids, durably. */
json_t *control_forget(service *s, const char *feature, char *const *ids, size_t count, error *err);
