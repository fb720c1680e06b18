/* What one value means. Files, requests and feedback all come through here, so they agree.
 * Errors are ERROR_INVALID and name the value, but not its place. */
#pragma once

#include "base/error.h"
#include "model/features/columns.h"

/* Value `index` of a column as an id. `present` is false for a missing value. */
bool value_as_id(const column *c, size_t index, uint64_t *id, bool *present, error *err);

/* The same for text that is not empty, and did not come as a float. */
uint64_t id_of_text(span text);

/* As a finite number, or NaN for a missing value. */
bool value_as_number(const column *c, size_t index, float *number, error *err);

/* As 0 or 1. A missing value is an error. */
bool value_as_label(const column *c, size_t index, float *label, error *err);
