#include "cli/readers/csv/delimited.h"

#include "cli/readers/csv/decimal_mark.h"
#include "cli/readers/csv/survey.h"

#include <inttypes.h>

struct delimited {
    const char *name;
    const wanted_columns *wanted;
    splitter *lines;
    layout layout;
    decimal_marks marks;

    size_t *positions;      /* of each wanted column in a row */
    size_t width;           /* the number of names */
    size_t named_width;     /* `width` without empty names at the end */
    size_t first_row_width; /* 0 until there is a row under the latest header */

    text_row row;
    uint64_t line;
};

static bool split_next(delimited *d, error *err) {
    return splitter_next(d->lines, d->layout.separator, &d->row, &d->line, err);
}

static bool use_header(delimited *d, error *err) {
    header_drop_prefix(&d->row, d->layout.separator, d->wanted);
    d->layout.has_header = true;
    d->width = d->row.cells.count;
    d->named_width = text_row_filled_width(&d->row);
    d->first_row_width = 0;
    return wanted_locate(d->wanted, d->row.cells.items, d->width, NAMES_FROM_HEADER, d->positions,
                         err);
}

static bool read_header(delimited *d, error *err) {
    if (!split_next(d, err))
        return false;
    text_row_unescape(&d->row);
    return use_header(d, err) || fail_at(err, "%s:%" PRIu64, d->name, d->line);
}

static bool use_configured_names(delimited *d, error *err) {
    const data_settings *data = &d->wanted->settings->data;
    span *names = memory_zeroed(data->columns.count, sizeof *names, err);
    if (!names)
        return false;
    for (size_t i = 0; i < data->columns.count; i++) {
        span name = span_of(data->columns.items[i]);
        if (!d->layout.lacks_label || !span_is_any_case(name, data->label))
            names[d->width++] = name;
    }
    d->named_width = d->width;
    bool ok = wanted_locate(d->wanted, names, d->width, NAMES_FROM_SETTINGS, d->positions, err);
    free(names);
    return ok || fail_at(err, "%s", d->name);
}

static bool start(delimited *d, const data_file *file, error *err) {
    d->positions = memory_zeroed(d->wanted->count, sizeof *d->positions, err);
    if (!d->positions || !layout_detect(&d->layout, file, d->wanted, err))
        return false;
    d->marks =
        decimal_marks_start(file->settings->decimal, file->preview, d->layout.separator.text[0]);
    splitter_skip(d->lines, d->layout.skipped_lines);
    return d->layout.has_header ? read_header(d, err) : use_configured_names(d, err);
}

delimited *delimited_open(const data_file *file, const wanted_columns *wanted, error *err) {
    delimited *d = memory_zeroed(1, sizeof *d, err);
    if (!d)
        return NULL;
    *d = (delimited){.name = file->name, .wanted = wanted, .lines = file->lines, .line = 1};
    if (start(d, file, err))
        return d;
    delimited_close(d);
    return NULL;
}

void delimited_close(delimited *d) {
    if (!d)
        return;
    text_row_free(&d->row);
    free(d->positions);
    free(d);
}

/* Concatenated files repeat the header, and need not agree on the order of its columns. */
static bool is_header(delimited *d) {
    span *cells = d->row.cells.items, first = cells[0];
    size_t count = d->row.cells.count;
    cells[0] = header_first_name(&d->row, d->wanted);
    bool names_all = find_name(cells, count, d->wanted->items[0].name) < count &&
                     wanted_count_named(d->wanted, cells, count) == d->wanted->count;
    cells[0] = first;
    return names_all;
}

/* Rows may differ from the header by trailing separators, but only as the first row does: in one
 * row alone, an extra cell means that a stray separator has shifted the others. */
static bool has_right_width(delimited *d) {
    size_t count = d->row.cells.count;
    bool is_first = d->first_row_width == 0;
    bool fits = count == d->width ||
                ((is_first || count == d->first_row_width) && count >= d->named_width &&
                 text_row_filled_width(&d->row) <= d->width);
    if (is_first && fits)
        d->first_row_width = count;
    return fits;
}

static bool refuse_width(const delimited *d, error *err) {
    size_t count = d->row.cells.count;
    const char *way_out = count > d->width ? "put quotes around a cell that holds the separator"
                                           : "keep the separator of an empty cell";
    if (count == 1)
        way_out = "remove the line if it is no row, or set data.separator";
    if (d->row.inner_breaks > 0)
        way_out = "a quote makes it span several lines; close that quote";
    return fail(err, ERROR_INVALID, "the row has %zu cell%s, but %s has %zu (%s%s)", count,
                count == 1 ? "" : "s", d->layout.has_header ? "the header" : "data.columns",
                d->width, way_out, d->layout.has_header ? "" : ", or correct data.columns");
}

/* Two stray quotes make valid CSV out of all the rows between them. */
static bool check_quotes(const delimited *d, error *err) {
    return !text_row_hides_rows(&d->row, d->layout.separator) ||
           fail(err, ERROR_INVALID,
                "a quote opens here and closes only on line %" PRIu64 ", around what look like "
                "rows (close it, and write a quote inside quotes as \"\")",
                d->line + d->row.inner_breaks);
}

/* Where the mark is known, grouped thousands spoil only their row. A doubt about the mark is the
 * file's, since its other numbers may be wrong by a factor of 1,000. */
static bool spoils_only_its_row(const delimited *d, span number) {
    return d->marks.stated && (decimal_mark_shown(number) == 0 ||
                               (d->marks.stated == '.' && separator_is(d->layout.separator, ',')));
}

static row_outcome tidy_numbers(delimited *d, error *err) {
    for (size_t i = 0; i < d->wanted->count; i++) {
        const wanted_column *c = &d->wanted->items[i];
        if (c->separator || (!c->is_numeric && d->marks.stated != ','))
            continue;
        span *cell = &d->row.cells.items[d->positions[i]];
        *cell = c->is_numeric ? span_trim(*cell) : decimal_comma_tidy_id(*cell);
        if (c->is_numeric &&
            !decimal_marks_settle(&d->marks, (char *)cell->data, cell->size, err)) {
            error_add_place(err, "column %s", c->name.data);
            return spoils_only_its_row(d, *cell) ? ROW_BAD : ROW_FAILED;
        }
    }
    return ROW_READ;
}

static row_outcome refuse_row(const delimited *d, row_outcome outcome, error *err) {
    error_add_place(err, "%s:%" PRIu64, d->name, d->line);
    return outcome;
}

/* Passes over repeated headers. */
static row_outcome next_row(delimited *d, error *err) {
    for (;;) {
        if (!split_next(d, err))
            return splitter_pass_fault(d->lines, &d->row) ? ROW_BAD : ROW_FAILED;
        if (d->row.cells.count == 0)
            return ROW_NONE;
        if (!check_quotes(d, err)) {
            splitter_keep_first_line_only(d->lines, &d->row);
            return refuse_row(d, ROW_BAD, err);
        }
        text_row_unescape(&d->row);
        if (!is_header(d))
            return ROW_READ;
        if (!use_header(d, err))
            return refuse_row(d, ROW_FAILED, err);
    }
}

row_outcome delimited_read(delimited *d, block_builder *block, error *err) {
    if (block_builder_rows(block) == 0)
        splitter_release(d->lines);
    row_outcome outcome = next_row(d, err);
    if (outcome != ROW_READ)
        return outcome;
    outcome = has_right_width(d) || refuse_width(d, err) ? tidy_numbers(d, err) : ROW_BAD;
    if (outcome != ROW_READ)
        return refuse_row(d, outcome, err);
    return block_builder_add(block, d->row.cells.items, d->positions, d->line, err)
               ? ROW_READ
               : refuse_row(d, ROW_FAILED, err);
}
