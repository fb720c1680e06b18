#include "cli/init/association.h"

#include <assert.h>
#include <math.h>

/* The logarithm of a likelihood ratio that chance passes about once in 20,000 times. */
#define SURE_EVIDENCE 8.0

enum { LEAST_ROWS_TO_RANK = 15, LEAST_EXPECTED_DISAGREEMENTS = 10 };

static bool is_chosen(row_choice rows, size_t row) {
    return !rows.within || rows.within[row] == rows.side;
}

crossing cross(const bool *a, const bool *b, row_choice rows) {
    size_t n[2][2] = {0};
    for (size_t row = 0; row < rows.count; row++)
        n[a[row]][b[row]] += is_chosen(rows, row);
    return (crossing){{{(double)n[0][0], (double)n[0][1]}, {(double)n[1][0], (double)n[1][1]}}};
}

double crossing_share_of_expected(const crossing *c, bool a, bool b) {
    double all = c->rows[0][0] + c->rows[0][1] + c->rows[1][0] + c->rows[1][1];
    double margins = (c->rows[a][0] + c->rows[a][1]) * (c->rows[0][b] + c->rows[1][b]);
    return margins > 0 ? c->rows[a][b] * all / margins : 1;
}

bool crossing_is_sure(const crossing *c) {
    double evidence = 0;
    for (int a = 0; a < 2; a++)
        for (int b = 0; b < 2; b++)
            if (c->rows[a][b] > 0)
                evidence += c->rows[a][b] * log(crossing_share_of_expected(c, a, b));
    return evidence >= SURE_EVIDENCE;
}

double crossing_odds_ratio(const crossing *c) {
    if (!crossing_is_sure(c))
        return 1;
    double logarithm = 0, variance = 0;
    for (int a = 0; a < 2; a++)
        for (int b = 0; b < 2; b++) {
            double rows = c->rows[a][b] + 0.5;
            logarithm += a == b ? log(rows) : -log(rows);
            variance += 1 / rows;
        }
    return exp(copysign(fmax(fabs(logarithm) - sqrt(variance), 0), logarithm));
}

typedef struct {
    float number;
    uint32_t cell;
} numbered_cell;

static int compare_numbers(const void *left, const void *right) {
    float a = ((const numbered_cell *)left)->number, b = ((const numbered_cell *)right)->number;
    return (a > b) - (a < b);
}

bool rank_cells(const sample *s, const sample_column *c, uint32_t *ranks, error *err) {
    numbered_cell *cells = memory_zeroed(c->cells.count, sizeof *cells, err);
    if (!cells)
        return false;
    for (uint32_t i = 0; i < c->cells.count; i++)
        cells[i] = (numbered_cell){fmaxf(cell_number(s, &c->cells.items[i]), -INFINITY), i};
    qsort(cells, c->cells.count, sizeof *cells, compare_numbers);
    for (uint32_t i = 0, rank = 0; i < c->cells.count; i++) {
        rank += i > 0 && cells[i].number != cells[i - 1].number;
        ranks[cells[i].cell] = rank;
    }
    free(cells);
    return true;
}

ranking ranking_of_tallies(const tally *rising, size_t count) {
    double without = 0, with = 0, ordered_pairs = 0, in_pure_top = 0;
    for (size_t i = count; i-- > 0;) {
        ordered_pairs += rising[i].without * (with + rising[i].with / 2);
        without += rising[i].without;
        with += rising[i].with;
        in_pure_top = without <= FEW_EXCEPTIONS * with ? with : in_pure_top;
    }
    if (fmin(with, without) < LEAST_ROWS_TO_RANK)
        return NO_RANKING;
    return (ranking){ordered_pairs / (with * without), in_pure_top / with};
}

bool measure_ranking(const sample_column *c, const uint32_t *ranks, const bool *flag,
                     row_choice rows, ranking *found, error *err) {
    assert(rows.count <= c->by_row.count);
    tally *by_rank = memory_zeroed(c->cells.count, sizeof *by_rank, err);
    if (!by_rank)
        return false;
    for (size_t row = 0; row < rows.count; row++) {
        tally *t = &by_rank[ranks[c->by_row.items[row]]];
        *(flag[row] ? &t->with : &t->without) += is_chosen(rows, row);
    }
    *found = ranking_of_tallies(by_rank, c->cells.count);
    free(by_rank);
    return true;
}

static size_t common_divisor(size_t a, size_t b) {
    while (b > 0) {
        size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* A step that visits every row, and scatters them. In a sorted file, neighbours agree anyway. */
static size_t scattering_step(size_t rows) {
    size_t step = (size_t)(0.618 * (double)rows);
    while (common_divisor(step, rows) != 1)
        step++;
    return step;
}

/* Cohen's kappa, over the pairs of each row and the last one visited with the same key. */
bool measure_agreement(const sample_column *key, const uint32_t *values, size_t value_count,
                       double *agreement, error *err) {
    /* By key, the last value plus 1; then by value, its uses in pairs. */
    uint32_t *last = memory_zeroed(key->cells.count + value_count, sizeof *last, err);
    if (!last)
        return false;
    uint32_t *uses = last + key->cells.count;
    double pairs = 0, disagreements = 0, same_by_chance = 0;
    size_t rows = key->by_row.count, step = scattering_step(rows);
    for (size_t i = 0, row = 0; i < rows; i++, row = (row + step) % rows) {
        uint32_t cell = key->by_row.items[row], before = last[cell];
        last[cell] = values[row] + 1;
        if (cell == EMPTY_CELL || before == 0)
            continue;
        pairs++;
        disagreements += before != last[cell];
        uses[before - 1]++;
        uses[values[row]]++;
    }
    for (size_t i = 0; pairs > 0 && i < value_count; i++)
        same_by_chance += pow(uses[i] / (2 * pairs), 2);
    double expected = pairs * (1 - same_by_chance);
    *agreement = expected >= LEAST_EXPECTED_DISAGREEMENTS ? 1 - disagreements / expected : 0;
    free(last);
    return true;
}
