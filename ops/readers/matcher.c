#include "ops/readers/matcher.h"

#include "base/log.h"

#include <inttypes.h>

/* A run may take hours to reach the end, where a column that never came is an error. */
enum { ROWS_BEFORE_WARNING = 10000 };

typedef struct {
    bool seen, seen_in_file, warned_of;
    bool has_lookalike; /* a row had both it and its name in another case, which is thus not it */
    printable nearest;  /* of the first row's unused names */
} column_history;

struct matcher {
    const wanted_columns *wanted;
    const named_cell **chosen; /* for each wanted column, and last for an event's own weight */
    column_history *histories;
    const char *first_file;
    uint64_t rows_in_file;
};

matcher *matcher_create(const wanted_columns *wanted, error *err) {
    matcher *m = memory_zeroed(1, sizeof *m, err);
    if (!m)
        return NULL;
    m->wanted = wanted;
    m->chosen = memory_zeroed(wanted->count + 1, sizeof *m->chosen, err);
    m->histories = memory_zeroed(wanted->count, sizeof *m->histories, err);
    if (m->chosen && m->histories)
        return m;
    matcher_destroy(m);
    return NULL;
}

void matcher_destroy(matcher *m) {
    if (!m)
        return;
    free(m->chosen);
    free(m->histories);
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
    m->histories[number].has_lookalike |= rival != NULL;
    if (is_exact || !m->histories[number].has_lookalike)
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

static printable nearest_unused(const matcher *m, const named_row *row, span name) {
    span nearest = {0};
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < row->cells.count; i++) {
        span given = row->cells.items[i].name;
        size_t distance = span_distance(given, name);
        if (distance < least && !wanted_find(m->wanted, given)) {
            least = distance;
            nearest = given;
        }
    }
    return span_printable(nearest);
}

/* An event needs neither a weight nor a count. */
static bool has_column(const matcher *m, const data_file *file, const named_row *row, size_t at) {
    const wanted_column *c = &m->wanted->items[at];
    return (m->chosen[at] && !m->chosen[at]->is_implied) || file->format->has_every_column ||
           (row->is_event && (c == wanted_example_count(m->wanted) ||
                              (c != wanted_label(m->wanted) && wanted_is_outcome(m->wanted, c))));
}

static void note_columns(matcher *m, const data_file *file, const named_row *row) {
    for (size_t i = 0; i < m->wanted->count; i++) {
        column_history *history = &m->histories[i];
        if (has_column(m, file, row, i))
            history->seen = history->seen_in_file = true;
        else if (!m->first_file)
            history->nearest = nearest_unused(m, row, m->wanted->items[i].name);
    }
    m->first_file = m->first_file ? m->first_file : file->name;
}

static void warn_of_unseen(matcher *m, const data_file *file, bool seen_elsewhere) {
    for (size_t i = 0; i < m->wanted->count; i++) {
        column_history *history = &m->histories[i];
        if (history->seen_in_file || history->warned_of || (seen_elsewhere && !history->seen))
            continue;
        history->warned_of = true;
        log_warning("%s: none of %" PRIu64 " rows has \"%s\"%s", file->name, m->rows_in_file,
                    m->wanted->items[i].name.data,
                    history->seen ? "" : "; it is an error if no later row does");
    }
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
        printable nearest = nearest_unused(m, row, label->name);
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
    note_columns(m, file, row);
    if (++m->rows_in_file == ROWS_BEFORE_WARNING)
        warn_of_unseen(m, file, false);
    if (!check_cells(m, row, err))
        return ROW_BAD;
    return block_builder_add_named(block, row, m->chosen, err) ? ROW_READ : ROW_FAILED;
}

void matcher_end_file(matcher *m, const data_file *file) {
    if (m->rows_in_file > 0)
        warn_of_unseen(m, file, true);
    m->rows_in_file = 0;
    for (size_t i = 0; i < m->wanted->count; i++) {
        m->histories[i].seen |= !file->format || file->format->has_every_column;
        m->histories[i].seen_in_file = false;
    }
}

bool matcher_check_all_seen(const matcher *m, error *err) {
    for (size_t i = 0; m->first_file && i < m->wanted->count; i++)
        if (!m->histories[i].seen) {
            wanted_refuse_absent(&m->wanted->items[i], "no row has the column",
                                 m->histories[i].nearest, err);
            return fail_at(err, "%s", m->first_file);
        }
    return true;
}

bool matcher_pool_seen(matcher *m, const team *ranks, error *err) {
    for (size_t i = 0; i < m->wanted->count; i++) {
        uint64_t seen_by = m->histories[i].seen;
        if (!team_total(ranks, &seen_by, err))
            return false;
        m->histories[i].seen = seen_by > 0;
    }
    return true;
}
