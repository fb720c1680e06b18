/* The columns that say what happened: the label, and the count and the weight of a row. */
#include "cli/init/clues.h"
#include "cli/init/steps.h"

bool holds_labels(const guess *g, const column_guess *c, double share) {
    return !is_list(c) && !c->column->is_repeated &&
           (double)c->values.labels >= share * (double)g->sample->rows;
}

/* Leaves `found` alone if no name is given. */
static bool find_given(const guess *g, const char *key, const char *name, column_guess **found,
                       error *err) {
    for (column_guess *c = g->columns; name && c < columns_end(g); c++)
        if (span_is(c->name, name) || (!*found && span_is_any_case(c->name, name)))
            *found = c;
    return !name || *found ||
           fail(err, ERROR_INVALID, "there is no column \"%s\" (correct data.%s)", name, key);
}

/* Lower for a likelier label. A few bad rows do not rule out a column that is named as one. */
static size_t label_rank(const guess *g, const column_guess *c) {
    if (c->column->role == CELL_IS_LABEL)
        return 0;
    if (is_label_name(c->name) && holds_labels(g, c, 0.5))
        return label_name_rank(c->name);
    if (!holds_labels(g, c, 1) || why_unnameable(c))
        return SIZE_MAX;
    bool is_at_edge = c == g->columns || c + 1 == columns_end(g);
    bool is_named = name_says_when(c->name) >= MAY_NAME_OUTCOME || is_click_total_name(c->name);
    return SIZE_MAX - 1 - 4 * (size_t)is_named - 2 * (size_t)(c->values.ids.count > 1) - is_at_edge;
}

static column_guess *likeliest_label(const guess *g) {
    column_guess *best = NULL;
    for (column_guess *c = g->columns; c < columns_end(g); c++)
        if (label_rank(g, c) < (best ? label_rank(g, best) : SIZE_MAX))
            best = c;
    return best;
}

static bool holds_counts(const guess *g, const column_guess *c) {
    return !is_list(c) && profile_is_integer(&c->values) && c->values.least >= 0 &&
           c->values.count == g->sample->rows;
}

/* Logs have a few groups with a click whose impression fell on the day before. */
static size_t count_excesses(const guess *g, const column_guess *clicks, const column_guess *c) {
    size_t rows = 0;
    for (size_t row = 0; row < g->sample->rows; row++)
        rows += cell_number(g->sample, cell_in_row(clicks->column, row)) >
                cell_number(g->sample, cell_in_row(c->column, row));
    return rows;
}

/* Beside a label of 0 and 1, `impressions` may as well be how often the user has seen the ad. */
static column_guess *find_impressions(const guess *g, const column_guess *clicks) {
    bool is_total = clicks->values.greatest > 1 ||
                    (is_click_total_name(clicks->name) && !is_label_name(clicks->name));
    if (!is_total || !holds_counts(g, clicks))
        return NULL;
    for (column_guess *c = g->columns; c < columns_end(g); c++)
        if (c != clicks && is_impression_total_name(c->name) && holds_counts(g, c) &&
            100 * count_excesses(g, clicks, c) <= g->sample->rows)
            return c;
    return NULL;
}

/* A column of 0 and 1 that is named as a label wins, since the totals may be of the past. */
static column_guess *choose_label(const guess *g) {
    column_guess *best = likeliest_label(g);
    if (best && (best->column->role == CELL_IS_LABEL ||
                 (is_label_name(best->name) && holds_labels(g, best, 1))))
        return best;
    for (column_guess *c = g->columns; c < columns_end(g); c++)
        if ((is_click_total_name(c->name) || is_label_name(c->name)) &&
            (g->given->count || find_impressions(g, c)))
            return c;
    return best;
}

static const char *doubt_about_label(const guess *g) {
    const column_guess *c = g->label;
    if (g->impressions)
        return count_excesses(g, c, g->impressions) > 0
                   ? "sometimes above the count, so training will need --skip-bad-rows"
                   : NULL;
    if (c->values.labels < g->sample->rows)
        return "not always 0 or 1, so training will need --skip-bad-rows, or data.count";
    bool is_sure = g->given->label || is_label_name(c->name) || g->is_criteo;
    return is_sure ? NULL : "check this: it was chosen for holding only 0 and 1";
}

bool find_label(guess *g, error *err) {
    column_guess *label = NULL, *impressions = NULL, *weight = NULL;
    if (!find_given(g, "label", g->given->label, &label, err) ||
        !find_given(g, "count", g->given->count, &impressions, err) ||
        !find_given(g, "weight", g->given->weight, &weight, err))
        return false;
    label = label ? label : choose_label(g);
    if (!label)
        return fail(err, ERROR_INVALID,
                    "no column holds only 0 and 1, as a label does (give labelled data, or name "
                    "the column with --set data.label=NAME; if it counts clicks, name the count "
                    "of impressions too, with --set data.count=NAME)");
    impressions = impressions ? impressions : find_impressions(g, label);
    if (impressions)
        impressions->use = AS_COUNT;
    if (weight)
        weight->use = AS_WEIGHT;
    label->use = AS_LABEL;
    g->label = label;
    g->impressions = impressions;
    label->note = doubt_about_label(g);
    return true;
}
