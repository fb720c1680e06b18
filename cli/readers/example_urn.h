/* Draws the examples that some rows stand for, each once, in a random order. So clicks and rows
 * come mixed, as they did before they were counted. The order depends only on the tallies. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

typedef struct {
    uint32_t examples, clicks;
} tally;

/* All zeros is an empty one. */
typedef struct {
    ARRAY(tally) left;    /* by row */
    ARRAY(uint64_t) sums; /* a Fenwick tree of the examples that are left */
    uint64_t total, drawn;
} example_urn;

void example_urn_clear(example_urn *urn);
void example_urn_free(example_urn *urn);

/* Adds the next row, which has at least one example. No draw may have been made yet. */
bool example_urn_add(example_urn *urn, tally row, error *err);

static inline bool example_urn_is_empty(const example_urn *urn) {
    return urn->drawn == urn->total;
}

/* Returns the example's row. Rows of one example each come in their own order. */
size_t example_urn_draw(example_urn *urn, bool *is_click);
