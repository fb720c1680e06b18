/* A log that kept only some rows without a click often says so in a column, which is 1 for clicks
 * and 10, or 0.1, for the rest. A model that ignores it scores ten times too high. */
#include "cli/init/clues.h"
#include "cli/init/conduct.h"
#include "cli/init/steps.h"

/* Without a telling name, 1 and 2 or 1 and 3 are likelier codes, and few rows show nothing. */
enum { LEAST_UNNAMED_WEIGHT = 4, LEAST_UNNAMED_ROWS = 10 };

typedef struct {
    sizes clicks, others;
} sides;

static bool is_candidate(const guess *g, const column_guess *c) {
    const profile *p = &c->values;
    return (c->use == AS_FEATURE || c->use == AS_WEIGHT) && !is_list(c) && p->least > 0 &&
           p->numbers == g->sample->rows;
}

/* Stops at the second value among the clicks, which most columns soon have. */
static bool measure_sides(const guess *g, const sample_column *c, const bool *clicks, sides *s) {
    *s = (sides){0};
    for (size_t row = 0; row < g->sample->rows && s->clicks.least == s->clicks.greatest; row++)
        sizes_add(clicks[row] ? &s->clicks : &s->others,
                  cell_number(g->sample, cell_in_row(c, row)));
    return s->clicks.count > 0 && s->others.count > 0 && s->clicks.least == s->clicks.greatest;
}

/* The value without a click over that with one; 1 unless the column is a trace. */
static double trace_ratio(const guess *g, const column_guess *c, const bool *clicks) {
    sides s;
    if (!is_candidate(g, c) || !measure_sides(g, c->column, clicks, &s))
        return 1;
    double ratio = s.others.least / s.clicks.least;
    bool is_constant = s.others.least == s.others.greatest;
    /* A weight that favours clicks balances the classes, and undoes no sampling. */
    if (has_weight_word(c->name))
        return fmax(ratio, 1);
    if (has_sampling_word(c->name))
        return is_constant || ratio > 1 ? ratio : 1;
    bool may_be_other = name_says_when(c->name) != NAME_IS_SILENT ||
                        name_suggests(c->name) == SUGGESTS_ID ||
                        (ratio > 1 && ratio < LEAST_UNNAMED_WEIGHT);
    bool is_plain = is_constant && s.clicks.least == 1 &&
                    fmin(s.clicks.count, s.others.count) >= LEAST_UNNAMED_ROWS;
    return is_plain && !may_be_other ? ratio : 1;
}

static bool is_weighted(const guess *g) {
    for (const column_guess *c = g->columns; c < columns_end(g); c++)
        if (c->column->role == CELL_IS_WEIGHT || (c->use == AS_WEIGHT && !c->is_only_suggested))
            return true;
    return g->negative_sample_rate > 0;
}

/* Only the first trace is followed, or the sampling would be undone twice. */
static bool follow(guess *g, column_guess *c, double ratio, error *err) {
    if (c->use == AS_WEIGHT && !c->is_only_suggested)
        return true;
    bool is_first = !is_weighted(g);
    c->use = is_first && ratio > 1 ? AS_WEIGHT : AS_NOTHING;
    c->is_only_suggested = false;
    if (is_first && ratio < 1)
        g->negative_sample_rate = ratio;
    return guess_note(g, c, err,
                      "it seems to say that only some examples without a click were kept%s",
                      is_first ? "" : "; check that `data` corrects for that");
}

bool follow_sampling_trace(guess *g, error *err) {
    if (g->impressions)
        return true;
    arena memory = {0};
    const bool *clicks = read_clicks(g, &memory, err);
    bool ok = clicks != NULL;
    for (column_guess *c = g->columns; ok && c < columns_end(g); c++) {
        double ratio = trace_ratio(g, c, clicks);
        ok = ratio == 1 || follow(g, c, ratio, err);
    }
    arena_free(&memory);
    return ok;
}
