/* How much one column alone tells of the clicks. */
#pragma once

#include "cli/init/association.h"
#include "cli/init/guess.h"

/* What happened in a row. Without data.count, misses and clicks add up to 1. */
typedef struct {
    float misses, clicks;
    bool half; /* in which of two it is held out */
} row_totals;

/* By row. NULL on failure. */
row_totals *read_totals(const guess *g, arena *memory, error *err);

/* Scores each half of the rows by the click rate that its cell has in the other half. */
bool measure_held_out_ranking(const sample_column *c, const row_totals *totals, ranking *found,
                              error *err);

/* With data.count. Even groups with one true rate differ in their clicks by chance. If groups with
 * nearly the same rank surely differ less than that, the column was made from the clicks. */
bool check_beats_chance(const sample_column *c, const uint32_t *ranks, const row_totals *totals,
                        bool *beats, error *err);
