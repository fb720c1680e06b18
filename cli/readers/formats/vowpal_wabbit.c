/* Vowpal Wabbit's text. The columns are the namespaces, the line's `tag` and `base`, and any
 * feature that is wanted by its name, as `price` or `item^price`. */
#include "cli/readers/formats/formats.h"
#include "cli/readers/formats/sparse_columns.h"
#include "cli/readers/formats/sparse_survey.h"
#include "cli/readers/formats/vw_line.h"
#include "cli/readers/text/words.h"

#include <ctype.h>

typedef struct {
    data_file *file;
    vw_line line;
    sparse_columns columns;
    arena names;
} vowpal_wabbit;

/* A namespace or a feature named `tag` or `base` wins over the line's own. */
static bool add_if_wanted(const vowpal_wabbit *v, const char *name, span text, named_row *row,
                          error *err) {
    const wanted_columns *w = v->columns.wanted;
    if (!w || text.size == 0 || !wanted_find(w, span_of(name)))
        return true;
    named_cell *cell = named_row_find(row, name);
    if (cell && !cell->is_implied)
        return true;
    if (cell)
        cell->name.size = 0;
    return named_row_add_single(row, (named_cell){span_of(name), .shape = CELL_VALUE}, text, err);
}

static bool check_label(const vowpal_wabbit *v, error *err) {
    const wanted_columns *w = v->columns.wanted;
    const vw_line *line = &v->line;
    double number;
    bool is_needed = !w || (w->labelled && !wanted_label(w)->is_in_path);
    if (is_needed && line->parts.label.size == 0 && parse_decimal(line->tag, &number))
        return fail(err, ERROR_INVALID,
                    "the label is missing: \"%s\" touches the |, so it is a tag (put a space "
                    "between them)",
                    span_printable(line->tag).text);
    return sparse_label_check(w, line->parts.label, err);
}

static bool read_line(vowpal_wabbit *v, span text, named_row *row, error *err) {
    return vw_line_parse(&v->line, text, &row->memory, err) && check_label(v, err) &&
           sparse_columns_fill(&v->columns, &v->line.parts, row, err) &&
           add_if_wanted(v, "tag", v->line.tag, row, err) &&
           add_if_wanted(v, "base", v->line.base, row, err);
}

/* The lines after a shared one would be read without its features, so it cannot be skipped. */
static row_outcome next(void *state, named_row *row, error *err) {
    vowpal_wabbit *v = state;
    span text;
    row_outcome outcome = data_file_next_line(v->file, row, &text, err);
    if (outcome != ROW_READ || read_line(v, text, row, err))
        return outcome;
    if (err->kind == ERROR_INVALID && !vw_line_is_shared(text))
        return ROW_BAD;
    error_add_place(err, "%s:%zu", v->file->name, (size_t)row->place);
    return ROW_FAILED;
}

/* A file of another task is refused whole. Its first bad row might only lack a label, as most
 * actions of a contextual bandit do. */
static bool check_task(vowpal_wabbit *v, error *err) {
    span text = without_byte_order_mark(v->file->preview);
    size_t sound = 0, foreign = 0;
    error first = {0};
    for (size_t number = 1; number <= PREVIEW_LINES && text.size > 0; number++) {
        span line = span_trim(take_line(&text));
        if (vw_line_check_task(line, err)) {
            sound += line.size > 0 && line.data[0] != '|';
        } else if (foreign++ == 0) {
            error_add_place(err, "%s:%zu", v->file->name, number);
            first = *err;
        }
    }
    *err = first;
    return foreign <= sound;
}

/* Any word may be a feature's name. So only a number is found by a name that has no value. */
static bool single_out_wanted(vowpal_wabbit *v, const wanted_columns *w, error *err) {
    for (const wanted_column *c = w->items; c < w->items + w->count; c++) {
        singled_entry entry = {c->name, c->name, .needs_value = !c->is_numeric,
                               .is_zero_if_absent =
                                   c->is_numeric && !c->is_in_path && c->role == ROLE_FEATURE};
        if (has_byte(c->name, '^'))
            entry.namespace_name = take_before(&entry.name, '^');
        if (c != wanted_label(w) && !c->separator && wanted_is_first(w, c) &&
            !sparse_columns_single_out(&v->columns, entry, err))
            return false;
    }
    return true;
}

static bool single_out_dense_entry(vowpal_wabbit *v, dense_entry e, error *err) {
    bool is_plain = !e.is_ambiguous && isalpha((unsigned char)e.name.data[0]) &&
                    !has_byte(e.name, '^') && !span_is_any_case(e.name, "label") &&
                    !span_is_any_case(e.name, "weight");
    const char *name =
        is_plain ? e.name.data
                 : arena_format(&v->names, err, "%s^%s", e.namespace_name.data, e.name.data);
    return name && sparse_columns_single_out(
                       &v->columns,
                       (singled_entry){span_of(name), e.name, e.namespace_name, false, true}, err);
}

static bool single_out_dense(vowpal_wabbit *v, error *err) {
    sparse_survey survey = {0};
    bool ok = true;
    for (span text = without_byte_order_mark(v->file->preview); ok && text.size > 0;)
        ok = vw_line_parse(&v->line, take_line(&text), &v->names, err)
                 ? sparse_survey_add(&survey, &v->line.parts, err)
                 : err->kind == ERROR_INVALID;
    ok = ok && sparse_survey_finish(&survey, &v->names, err);
    for (size_t i = 0; ok && i < survey.dense.count; i++)
        ok = single_out_dense_entry(v, survey.dense.items[i], err);
    sparse_survey_free(&survey);
    return ok;
}

static void close_file(void *state) {
    vowpal_wabbit *v = state;
    sparse_line_free(&v->line.parts);
    sparse_columns_free(&v->columns);
    arena_free(&v->names);
    free(v);
}

static void *open_file(data_file *file, const wanted_columns *wanted, error *err) {
    vowpal_wabbit *v = memory_zeroed(1, sizeof *v, err);
    if (!v)
        return NULL;
    *v = (vowpal_wabbit){.file = file, .columns.wanted = wanted};
    if (check_task(v, err) &&
        (wanted ? single_out_wanted(v, wanted, err) : single_out_dense(v, err)))
        return v;
    close_file(v);
    return NULL;
}

const row_format vowpal_wabbit_format = {"Vowpal Wabbit", false, vw_recognises,
                                         open_file,       next,  close_file};
