#include "cli/init/conduct.h"

#include "base/random.h"
#include "model/features/values.h"

#define RARE_SHARE 0.03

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

/* Scores each half of the rows by the click rate that its cell has in the other half. */
static bool measure_held_out_ranking(const sample_column *c, const row_totals *totals,
                                     ranking *found, error *err) {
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

/* With data.count. Even groups with one true rate differ in their clicks by chance. If groups with
 * nearly the same rank surely differ less than that, the column was made from the clicks. */
static bool check_beats_chance(const sample_column *c, const uint32_t *ranks,
                               const row_totals *totals, bool *beats, error *err) {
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

bool *read_clicks(const guess *g, arena *memory, error *err) {
    const sample_column *c = g->label->column;
    bool *by_cell = arena_allocate(memory, c->cells.count, sizeof *by_cell, err);
    bool *by_row = by_cell ? arena_allocate(memory, c->by_row.count, sizeof *by_row, err) : NULL;
    for (size_t i = 0; by_row && i < c->cells.count; i++)
        by_cell[i] = cell_number(g->sample, &c->cells.items[i]) > 0;
    for (size_t row = 0; by_row && row < c->by_row.count; row++)
        by_row[row] = by_cell[c->by_row.items[row]];
    return by_row;
}

static bool is_missing(const sample_cell *cell) {
    span text = cell_text(cell);
    return cell->count <= 1 && (text.size == 0 || is_missing_word(text) || span_is(text, "[]"));
}

static const sample_cell *find_usual_cell(const sample_column *c, const bool *clicks, error *err) {
    uint32_t *rows = memory_zeroed(c->cells.count, sizeof *rows, err);
    if (!rows)
        return NULL;
    size_t best = EMPTY_CELL;
    for (size_t row = 0; row < c->by_row.count; row++)
        rows[c->by_row.items[row]] += !clicks[row];
    for (size_t i = 0; i < c->cells.count; i++)
        best = rows[i] > rows[best] ? i : best;
    free(rows);
    return &c->cells.items[best];
}

static bool is_blank(const sample *s, const sample_cell *cell) {
    return is_missing(cell) || cell_number(s, cell) == 0;
}

static bool holds_zeros_and_ones(const profile *p) {
    return !p->separator && p->labels == p->count && p->least == 0 && p->greatest == 1;
}

static void spread(const sample_column *c, const bool *by_cell, bool *by_row) {
    for (size_t row = 0; row < c->by_row.count; row++)
        by_row[row] = by_cell[c->by_row.items[row]];
}

static bool measure_flags(conduct *c, const sample *s, const bool *clicks, bool *by_cell,
                          error *err) {
    const sample_column *values = c->guess->column;
    const sample_cell *usual = find_usual_cell(values, clicks, err);
    if (!usual)
        return false;
    row_choice all = {.count = s->rows};
    for (size_t i = 0; i < values->cells.count; i++)
        by_cell[i] = !is_missing(&values->cells.items[i]);
    spread(values, by_cell, c->is_set);
    c->presence = cross(c->is_set, clicks, all);
    c->rests_blank = holds_zeros_and_ones(&c->guess->values) || is_blank(s, usual);
    for (const sample_cell *cell = values->cells.items; cell < cells_end(values); cell++)
        by_cell[cell - values->cells.items] = c->rests_blank ? !is_blank(s, cell) : cell != usual;
    spread(values, by_cell, c->is_set);
    c->with_label = cross(c->is_set, clicks, all);
    return true;
}

static bool measure_ranks(conduct *c, const sample *s, const bool *clicks, arena *memory,
                          error *err) {
    const sample_column *values = c->guess->column;
    c->ranks = arena_allocate(memory, values->cells.count, sizeof *c->ranks, err);
    return c->ranks && rank_cells(s, values, c->ranks, err) &&
           measure_ranking(values, c->ranks, clicks, (row_choice){.count = s->rows}, &c->ranking,
                           err);
}

static bool measure_foresight(conduct *c, const guess *g, const row_totals *totals, error *err) {
    const sample_column *values = c->guess->column;
    return c->guess->use != AS_FEATURE ||
           (measure_held_out_ranking(values, totals, &c->held_out, err) &&
            (!g->impressions || !c->ranks ||
             check_beats_chance(values, c->ranks, totals, &c->beats_chance, err)));
}

bool conduct_measure(conduct *c, const guess *g, const column_guess *measured, const bool *clicks,
                     const row_totals *totals, arena *memory, error *err) {
    const profile *p = &measured->values;
    *c = (conduct){.guess = measured, .ranking = NO_RANKING, .held_out = NO_RANKING};
    c->is_flag = !is_list(measured) && (p->ids.count <= 2 || holds_zeros_and_ones(p));
    c->is_set = arena_allocate(memory, g->sample->rows, sizeof *c->is_set, err);
    bool *by_cell =
        c->is_set ? memory_zeroed(measured->column->cells.count, sizeof *by_cell, err) : NULL;
    bool has_ranks = measured->use == AS_FEATURE && !is_list(measured) && !c->is_flag &&
                     (profile_is_numeric(p) || measured->type == FEATURE_NUMBER);
    bool ok = by_cell && measure_flags(c, g->sample, clicks, by_cell, err) &&
              (!has_ranks || measure_ranks(c, g->sample, clicks, memory, err));
    free(by_cell);
    return ok && measure_foresight(c, g, totals, err);
}

double conduct_strength(const conduct *c) {
    return fmax(c->held_out.auc, fmax(c->ranking.auc, 1 - c->ranking.auc));
}

bool conduct_is_rare(const conduct *c) {
    const crossing *x = &c->with_label;
    return (c->is_flag || c->rests_blank) &&
           x->rows[1][0] <= RARE_SHARE * (x->rows[0][0] + x->rows[1][0]);
}
