/* How many examples and clicks a row stands for. Errors are ERROR_INVALID, and name the column. */
#pragma once

#include "cli/readers/example_urn.h"
#include "model/features/columns.h"

/* Each column has one token. `count` is NULL for a row that is one example. */
bool tally_read(const column *label, const column *count, tally *t, error *err);

/* For a row without a count: fails if its label looks like a number of clicks. */
bool tally_check_absent(span name, span label, error *err);
