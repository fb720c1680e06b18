/* `clickd forget` in a daemon. */
#pragma once

#include "daemon/rollout/automation.h"

/* On the control thread. Durably removes the rows of a feature's ids, and keeps the feedback that
 * has come so far from teaching them again. Returns the report, or NULL. */
json_t *forget_ids(served_model *s, automation *a, const char *feature, char *const *ids,
                   size_t count, error *err);
