/* How one column behaves, row by row, in the terms that tell an outcome from a feature. */
#pragma once

#include "cli/init/association.h"
#include "cli/init/guess.h"

typedef struct {
    const column_guess *guess;
    bool *is_set;        /* by row: it differs from its usual value, or is 1 if it holds 0 and 1 */
    uint32_t *ranks;     /* by cell; NULL unless it is a feature that holds more than two numbers */
    bool is_flag;        /* it has two values, not counting a missing one */
    bool rests_blank;    /* its usual value is 0, false or missing */
    crossing with_label; /* of `is_set` */
    crossing presence;   /* of having any value, with the label */
    ranking ranking;     /* of the label, by the size of its numbers */
    ranking held_out;    /* of the label, by each value's click rate in other rows */
    bool beats_chance;   /* it tells a group's clicks better than the true rate would */
} conduct;

/* What happened in a row. Without data.count, misses and clicks add up to 1. */
typedef struct {
    float misses, clicks;
    bool half; /* in which of two it is held out */
} row_totals;

/* The totals of each row. NULL on failure. */
row_totals *read_totals(const guess *g, arena *memory, error *err);

/* By row, whether the label is positive. NULL on failure. */
bool *read_clicks(const guess *g, arena *memory, error *err);

/* A column's usual value is its commonest in the rows without a click. */
bool conduct_measure(conduct *c, const guess *g, const column_guess *measured, const bool *clicks,
                     const row_totals *totals, arena *memory, error *err);

/* The best AUC that the column gives alone. */
double conduct_strength(const conduct *c);

/* Whether the column is set in few rows without a click, as likes and revenue are. */
bool conduct_is_rare(const conduct *c);
