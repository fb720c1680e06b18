#include "cli/init/conduct.h"

#include "model/features/values.h"

#define RARE_SHARE 0.03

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
