#include "cli/readers/matcher.h"

struct matcher {
    const wanted_columns *wanted;
    column_history *history;
    const named_cell **chosen; /* for each wanted column, and last for an event's own weight */
    bool *has_lookalike; /* by column: a row had its name in two cases, so only the exact counts */
};

matcher *matcher_create(const wanted_columns *wanted, column_history *history, error *err) {
    matcher *m = memory_zeroed(1, sizeof *m, err);
    if (!m)
        return NULL;
    *m = (matcher){wanted, history, memory_zeroed(wanted->count + 1, sizeof *m->chosen, err),
                   memory_zeroed(wanted->count, sizeof *m->has_lookalike, err)};
    if (m->chosen && m->has_lookalike)
        return m;
    matcher_destroy(m);
    return NULL;
}

void matcher_destroy(matcher *m) {
    if (!m)
        return;
    free(m->chosen);
    free(m->has_lookalike);
    free(m);
}

static bool choose_by_name(matcher *m, const named_cell *cell, error *err) {
    const wanted_column *c = wanted_find(m->wanted, cell->name);
    if (!c)
        return true;
    size_t number = (size_t)(c - m->wanted->items);
    const named_cell *rival = m->chosen[number];
    bool is_exact = span_equal(cell->name, c->name);
    if (rival && is_exact == span_equal(rival->name, c->name))
        return fail(err, ERROR_INVALID, "the row has \"%s\" twice (rename one of them)",
                    c->name.data);
    m->has_lookalike[number] |= rival != NULL;
    if (is_exact || !m->has_lookalike[number])
        m->chosen[number] = cell;
    return true;
}

static bool choose_cells(matcher *m, const named_row *row, error *err) {
    const wanted_columns *w = m->wanted;
    const named_cell *label = NULL, *weight = NULL;
    memset(m->chosen, 0, (w->count + 1) * sizeof *m->chosen);
    for (size_t i = 0; i < row->cells.count; i++) {
        const named_cell *cell = &row->cells.items[i], **outcome = &weight;
        if (cell->role == CELL_BY_NAME) {
            if (!choose_by_name(m, cell, err))
                return false;
            continue;
        }
        if (cell->role == CELL_IS_LABEL)
            outcome = &label;
        if (*outcome)
            return fail(err, ERROR_INVALID, "the row has \"%s\" twice (remove one of them)",
                        span_printable(cell->name).text);
        *outcome = cell;
    }
    for (size_t i = 0; i < w->count; i++)
        m->chosen[i] = m->chosen[w->items[i].first_of_name];
    if (w->labelled && label)
        m->chosen[w->feature_count] = label;
    if (w->labelled && weight)
        m->chosen[w->has_weight ? w->feature_count + 1 : w->count] = weight;
    return true;
}

/* `use` is NULL for an event's own weight. */
static bool check_cell(const named_cell *cell, const wanted_column *use, error *err) {
    if (cell->fault)
        return fail(err, ERROR_INVALID, "%s", cell->fault);
    if (cell->shape == CELL_WEIGHTED && !(use && use->ids_of))
        return fail(err, ERROR_INVALID, "only the types id and ids take ids with weights");
    return cell->count <= 1 || (use && use->separator) ||
           fail(err, ERROR_INVALID, "has %u values; only the types ids and sequence take several",
                cell->count);
}

static bool check_cells(const matcher *m, const named_row *row, error *err) {
    const wanted_columns *w = m->wanted;
    const wanted_column *label = &w->items[w->feature_count];
    if (w->labelled && !m->chosen[w->feature_count]) {
        printable nearest = nearest_unused_name(w, row, label->name);
        return fail(err, ERROR_INVALID, "the label is missing: the row has no \"%s\"%s%s%s",
                    label->name.data, nearest.text[0] ? "; the nearest is \"" : "", nearest.text,
                    nearest.text[0] ? "\"" : "");
    }
    for (size_t i = 0; i <= w->count; i++)
        if (m->chosen[i] && !check_cell(m->chosen[i], i < w->count ? &w->items[i] : NULL, err))
            return fail_at(err, "column %s", span_printable(m->chosen[i]->name).text);
    return true;
}

row_outcome matcher_add(matcher *m, const data_file *file, const named_row *row,
                        block_builder *block, error *err) {
    if (!choose_cells(m, row, err))
        return ROW_BAD;
    if (!column_history_add(m->history, file, row, m->chosen, err))
        return ROW_FAILED;
    if (!check_cells(m, row, err))
        return ROW_BAD;
    return block_builder_add_named(block, row, m->chosen, err) ? ROW_READ : ROW_FAILED;
}
