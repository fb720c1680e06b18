#include "cli/readers/column_history.h"

#include "base/log.h"

#include <inttypes.h>

/* A run may take hours to reach the end, where a column that never came is an error. */
enum { ROWS_BEFORE_WARNING = 10000 };

/* In a shorter file, a column may be in all rows or in none by chance. */
enum { ROWS_TO_JUDGE = 32 };

typedef struct {
    const char *name;
    span *unused; /* the names in one of its rows that are not wanted */
    size_t unused_count;
} file_sketch;

typedef struct {
    bool seen, warned_of;
    uint64_t rows_in_file;                      /* those that have the column */
    const file_sketch *in_all_rows, *in_no_row; /* the first such files; or NULL */
    printable nearest;                          /* of the first row's unused names */
} column_facts;

struct column_history {
    const wanted_columns *wanted;
    const char *first_file;
    uint64_t rows_in_file;
    const file_sketch *sketch; /* of the file at hand; NULL if none is needed */
    arena sketches;
    column_facts facts[]; /* one for each wanted column */
};

column_history *column_history_create(const wanted_columns *wanted, error *err) {
    column_history *h = memory_zeroed(1, sizeof *h + wanted->count * sizeof *h->facts, err);
    if (h)
        h->wanted = wanted;
    return h;
}

void column_history_destroy(column_history *h) {
    if (h)
        arena_free(&h->sketches);
    free(h);
}

printable nearest_unused_name(const wanted_columns *w, const named_row *row, span name) {
    span nearest = {0};
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < row->cells.count; i++) {
        span given = row->cells.items[i].name;
        size_t distance = span_distance(given, name);
        if (distance < least && row->cells.items[i].role == CELL_BY_NAME && given.size > 0 &&
            !wanted_find(w, given)) {
            least = distance;
            nearest = given;
        }
    }
    return span_printable(nearest);
}

static bool sketch_file(column_history *h, const data_file *file, const named_row *row,
                        error *err) {
    file_sketch *s = arena_allocate(&h->sketches, 1, sizeof *s, err);
    span *names = s ? arena_allocate(&h->sketches, row->cells.count + 1, sizeof *names, err) : NULL;
    if (!names)
        return false;
    *s = (file_sketch){file->name, names, 0};
    for (size_t i = 0; i < size_min(row->cells.count, MOST_FEATURES); i++) {
        named_cell cell = row->cells.items[i];
        if (cell.role != CELL_BY_NAME || cell.name.size == 0 || wanted_find(h->wanted, cell.name))
            continue;
        names[s->unused_count] = (span){arena_copy(&h->sketches, cell.name, err), cell.name.size};
        if (!names[s->unused_count++].data)
            return false;
    }
    h->sketch = s;
    return true;
}

/* An event needs neither a weight nor a count. */
static bool is_excused(const wanted_columns *w, const wanted_column *c, const named_row *row) {
    return row->is_event &&
           (c == wanted_example_count(w) || (c != wanted_label(w) && wanted_is_outcome(w, c)));
}

static void warn_of_unseen(column_history *h, const data_file *file, bool seen_elsewhere) {
    for (size_t i = 0; i < h->wanted->count; i++) {
        column_facts *r = &h->facts[i];
        if (r->rows_in_file > 0 || r->warned_of || (seen_elsewhere && !r->seen))
            continue;
        r->warned_of = true;
        log_warning("%s: none of %" PRIu64 " rows has \"%s\"%s", file->name, h->rows_in_file,
                    h->wanted->items[i].name.data,
                    r->seen ? "" : "; it is an error if no later row does");
    }
}

/* Whether this may be the first file to have some column in all rows, or in none. */
static bool may_be_a_first(const column_history *h) {
    for (const column_facts *r = h->facts; r < h->facts + h->wanted->count; r++)
        if (r->rows_in_file == 0 ? !r->in_no_row
                                 : r->rows_in_file == h->rows_in_file && !r->in_all_rows)
            return true;
    return false;
}

bool column_history_add(column_history *h, const data_file *file, const named_row *row,
                        const named_cell *const *chosen, error *err) {
    for (size_t i = 0; i < h->wanted->count; i++) {
        const wanted_column *c = &h->wanted->items[i];
        column_facts *r = &h->facts[i];
        if ((chosen[i] && !chosen[i]->is_implied) || file->format->has_every_column ||
            is_excused(h->wanted, c, row)) {
            r->seen = true;
            r->rows_in_file++;
        } else if (!h->first_file) {
            r->nearest = nearest_unused_name(h->wanted, row, c->name);
        }
    }
    h->first_file = h->first_file ? h->first_file : file->name;
    if (++h->rows_in_file == ROWS_BEFORE_WARNING)
        warn_of_unseen(h, file, false);
    return h->rows_in_file != ROWS_TO_JUDGE || !may_be_a_first(h) || sketch_file(h, file, row, err);
}

static bool check_not_renamed(const column_facts *r, const wanted_column *c, error *err) {
    const file_sketch *with = r->in_all_rows, *without = r->in_no_row;
    for (size_t i = 0; with && without && i < without->unused_count; i++)
        if (find_name(with->unused, with->unused_count, without->unused[i]) == with->unused_count)
            return fail_absent(
                err, c,
                "%s: no row has the column \"%s\", which all rows of %s have; \"%s\" may "
                "have taken its place (rename that, or give some row an empty \"%s\")",
                without->name, c->name.data, with->name, span_printable(without->unused[i]).text,
                c->name.data);
    return true;
}

static bool compare_files(column_history *h, error *err) {
    for (size_t i = 0; i < h->wanted->count; i++) {
        column_facts *r = &h->facts[i];
        if (r->rows_in_file == h->rows_in_file && !r->in_all_rows)
            r->in_all_rows = h->sketch;
        if (r->rows_in_file == 0 && !r->in_no_row)
            r->in_no_row = h->sketch;
        if (!check_not_renamed(r, &h->wanted->items[i], err))
            return false;
    }
    return true;
}

bool column_history_end_file(column_history *h, const data_file *file, error *err) {
    if (h->sketch && !compare_files(h, err))
        return false;
    if (h->rows_in_file > 0)
        warn_of_unseen(h, file, true);
    h->sketch = NULL;
    h->rows_in_file = 0;
    for (size_t i = 0; i < h->wanted->count; i++) {
        h->facts[i].seen |= !file->format || file->format->has_every_column;
        h->facts[i].rows_in_file = 0;
    }
    return true;
}

bool column_history_check(const column_history *h, error *err) {
    for (size_t i = 0; h->first_file && i < h->wanted->count; i++)
        if (!h->facts[i].seen) {
            wanted_refuse_absent(&h->wanted->items[i], "no row has the column", h->facts[i].nearest,
                                 err);
            return fail_at(err, "%s", h->first_file);
        }
    return true;
}

bool column_history_pool(column_history *h, const team *ranks, error *err) {
    for (size_t i = 0; i < h->wanted->count; i++) {
        uint64_t seen_by = h->facts[i].seen;
        if (!team_total(ranks, &seen_by, err))
            return false;
        h->facts[i].seen = seen_by > 0;
    }
    return true;
}
