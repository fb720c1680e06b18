/* How strongly one column goes with another, over the rows of a sample. */
#pragma once

#include "cli/init/sample.h"

/* A rule still holds with this share of exceptions. */
#define FEW_EXCEPTIONS 0.02

/* Rows from the first on. Where `within` is not NULL, only the rows in which that
 * flag equals `side` count. */
typedef struct {
    size_t count;
    const bool *within;
    bool side;
} row_choice;

/* The rows, by the values of two flags. */
typedef struct {
    double rows[2][2];
} crossing;

crossing cross(const bool *a, const bool *b, row_choice rows);

/* Whether chance would hardly give this crossing. */
bool crossing_is_sure(const crossing *c);

/* The odds of `b` with `a`, over its odds without; 1 unless that is sure. It is shrunk by one
 * standard error, so that a few rows cannot make it large. */
double crossing_odds_ratio(const crossing *c);

/* The rows with these two values, over those that would have them if the flags were unrelated. */
double crossing_share_of_expected(const crossing *c, bool a, bool b);

/* Gives each cell its place among the column's numbers, from 0. Missing values come first. */
bool rank_cells(const sample *s, const sample_column *c, uint32_t *ranks, error *err);

/* How well a column scores a flag. */
typedef struct {
    double auc;
    double pure_top; /* the share of the flags that are among top values which nearly all have it */
} ranking;

/* The ranking of an unrelated column, and of any if few rows have the flag, or few lack it. */
#define NO_RANKING ((ranking){.auc = 0.5})

/* The rows that have one score, with the flag and without it. */
typedef struct {
    double score, with, without;
} tally;

ranking ranking_of_tallies(const tally *rising, size_t count);

bool measure_ranking(const sample_column *c, const uint32_t *ranks, const bool *flag,
                     row_choice rows, ranking *found, error *err);

/* How far the rows that share a cell of `key` agree in their values, which are below `value_count`:
 * 1 if they always do, and 0 if only as often as any two rows do, or if too few rows share one. */
bool measure_agreement(const sample_column *key, const uint32_t *values, size_t value_count,
                       double *agreement, error *err);
