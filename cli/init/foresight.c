#include "cli/init/foresight.h"

#include "base/random.h"

/* Of a squared difference, in variances. The cap keeps a few giant groups from deciding. With it,
 * chance gives a mean of 0.8 or more, if no variance is under the least. */
#define GREATEST_SURPRISE 4.0
#define LEAST_VARIANCE 0.5
#define LESS_THAN_CHANCE 0.75

enum { RARE_VALUE_IN = 100 }; /* rows */

/* A cell that is no number counts as 0. */
static float *read_numbers(const guess *g, const sample_column *c, arena *memory, error *err) {
    float *by_cell = arena_allocate(memory, c->cells.count, sizeof *by_cell, err);
    for (size_t i = 0; by_cell && i < c->cells.count; i++) {
        float number = cell_number(g->sample, &c->cells.items[i]);
        by_cell[i] = isfinite(number) ? fmaxf(number, 0) : 0;
    }
    return by_cell;
}

/* Logs repeat rows, and some repeat their clicks on purpose. A copy in the other half would give
 * away the label of a rare value, so rows that have one are placed by their features. */
static bool choose_half(const guess *g, size_t row) {
    uint64_t hash = 0;
    bool has_rare_value = false;
    for (const column_guess *c = g->columns; c < columns_end(g); c++) {
        if (c->use != AS_FEATURE)
            continue;
        uint32_t cell = c->column->by_row.items[row];
        hash = hash_mix(hash + cell + 1);
        has_rare_value |= c->column->cells.items[cell].rows <= g->sample->rows / RARE_VALUE_IN;
    }
    return (has_rare_value ? hash : hash_mix(row)) % 2;
}

row_totals *read_totals(const guess *g, arena *memory, error *err) {
    const sample_column *label = g->label->column;
    const sample_column *count = g->impressions ? g->impressions->column : label;
    const float *clicks = read_numbers(g, label, memory, err);
    const float *counts = clicks ? read_numbers(g, count, memory, err) : NULL;
    row_totals *rows = counts ? arena_allocate(memory, g->sample->rows, sizeof *rows, err) : NULL;
    for (size_t row = 0; rows && row < g->sample->rows; row++) {
        float shown = g->impressions ? counts[count->by_row.items[row]] : 1;
        rows[row].clicks = fminf(clicks[label->by_row.items[row]], shown);
        rows[row].misses = shown - rows[row].clicks;
        rows[row].half = choose_half(g, row);
    }
    return rows;
}

static int compare_scores(const void *left, const void *right) {
    double a = ((const tally *)left)->score, b = ((const tally *)right)->score;
    return (a > b) - (a < b);
}

/* Drops the empty ones, and joins those of one score. Returns how many are left. */
static size_t sort_tallies(tally *all, size_t count) {
    size_t used = 0, kept = 0;
    for (size_t i = 0; i < count; i++)
        if (all[i].with + all[i].without > 0)
            all[used++] = all[i];
    qsort(all, used, sizeof *all, compare_scores);
    for (size_t i = 0; i < used; i++) {
        if (kept == 0 || all[kept - 1].score != all[i].score) {
            all[kept++] = all[i];
        } else {
            all[kept - 1].with += all[i].with;
            all[kept - 1].without += all[i].without;
        }
    }
    return kept;
}

bool measure_held_out_ranking(const sample_column *c, const row_totals *totals, ranking *found,
                              error *err) {
    size_t count = 2 * c->cells.count;
    tally *halves = memory_zeroed(count, sizeof *halves, err);
    if (!halves)
        return false;
    double clicks = 0, shown = 0;
    for (size_t row = 0; row < c->by_row.count; row++) {
        tally *half = &halves[2 * (size_t)c->by_row.items[row] + totals[row].half];
        half->with += totals[row].clicks;
        half->without += totals[row].misses;
        clicks += totals[row].clicks;
        shown += totals[row].clicks + totals[row].misses;
    }
    /* One more row at the usual rate gives a score to a cell that the other half lacks. */
    double usual = clicks / fmax(shown, 1);
    for (size_t i = 0; i < count; i++)
        halves[i ^ 1].score = (halves[i].with + usual) / (halves[i].with + halves[i].without + 1);
    *found = ranking_of_tallies(halves, sort_tallies(halves, count));
    free(halves);
    return true;
}

typedef struct {
    uint64_t place;
    double clicks, shown;
} group;

static int compare_places(const void *left, const void *right) {
    uint64_t a = ((const group *)left)->place, b = ((const group *)right)->place;
    return (a > b) - (a < b);
}

/* Two neighbours would share their clicks by their impressions if the column told the rate, and
 * evenly if it told the total. Clicks that every group has are not up to chance. */
static bool neighbours_agree(const group *groups, size_t count, bool by_rate, double fewest) {
    double pairs = 0, surprise = 0;
    for (const group *a = groups, *b = groups + 1; b < groups + count; a++, b++) {
        double clicks = a->clicks + b->clicks, shown = fmax(a->shown + b->shown, 1);
        double share = by_rate ? a->shown / shown : 0.5;
        double variance = (clicks - 2 * fewest) * share * (1 - share) * (1 - clicks / shown);
        if (variance < LEAST_VARIANCE)
            continue;
        pairs++;
        surprise += fmin(pow(a->clicks - share * clicks, 2) / variance, GREATEST_SURPRISE);
    }
    return pairs > 0 && surprise + GREATEST_SURPRISE * sqrt(pairs) <= LESS_THAN_CHANCE * pairs;
}

bool check_beats_chance(const sample_column *c, const uint32_t *ranks, const row_totals *totals,
                        bool *beats, error *err) {
    size_t count = c->by_row.count;
    group *groups = memory_zeroed(count, sizeof *groups, err);
    if (!groups)
        return false;
    double fewest = INFINITY;
    for (size_t row = 0; row < count; row++) {
        /* Ties are scattered, since a report is often sorted by its clicks. */
        uint64_t place = (uint64_t)ranks[c->by_row.items[row]] << 32 | (uint32_t)hash_mix(row);
        groups[row] = (group){place, totals[row].clicks, totals[row].clicks + totals[row].misses};
        fewest = fmin(fewest, totals[row].clicks);
    }
    qsort(groups, count, sizeof *groups, compare_places);
    *beats = neighbours_agree(groups, count, true, fewest) ||
             neighbours_agree(groups, count, false, fewest);
    free(groups);
    return true;
}
