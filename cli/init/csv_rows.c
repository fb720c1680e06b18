/* CSV and TSV as named rows, with no config to tell the header and the separator by. */
#include "cli/init/clues.h"
#include "cli/init/sample.h"
#include "cli/readers/csv/survey.h"

typedef struct {
    data_file *file;
    layout layout;
    const char *separator_note; /* NULL if `auto` is sure to find it */
    text_row row;
    ARRAY(span) names;
    size_t named_width; /* without empty names at the end */
    arena memory;
} csv_rows;

/* Separators that `auto` does not try. Hive writes the first. */
static const cell_separator other_separators[] = {{"\x01"}, {"\x1f"}, {"^"}, {"~"},
                                                  {"§"},    {"¦"},    {" "}, {":"}};

/* How a separator splits the first lines. */
typedef struct {
    cell_separator separator;
    size_t width, lines; /* the commonest width above 1, and how many lines have it */
    bool shows_label;
} separator_fit;

static bool has_cell(const text_row *row, bool (*test)(span)) {
    for (size_t i = 0; i < row->cells.count; i++)
        if (test(row->cells.items[i]))
            return true;
    return false;
}

static bool is_letter_label(span cell) {
    return span_is(cell, "t") || span_is(cell, "f");
}

/* A column may be named t or f, but hardly beside one that is named by a number. */
static bool has_label(const text_row *row) {
    return has_cell(row, is_label_value) ||
           (has_cell(row, is_letter_label) && has_cell(row, span_is_digits));
}

static separator_fit fit_separator(survey *s, cell_separator separator) {
    size_t widths[PREVIEW_LINES];
    separator_fit best = {separator, 1, 0, false};
    for (size_t line = 0; line < s->line_count; line++) {
        widths[line] = survey_split(s, line, separator) ? s->row.cells.count : 0;
        size_t same = 0;
        for (size_t other = 0; other <= line; other++)
            same += widths[other] == widths[line];
        if (widths[line] > 1 && same >= best.lines)
            best = (separator_fit){separator, widths[line], same, has_label(&s->row)};
    }
    return best;
}

static bool fits_better(separator_fit a, separator_fit b) {
    return a.lines > b.lines || (a.lines == b.lines && a.shows_label > b.shows_label);
}

/* Sets `note` if the config should state the separator. */
static separator_fit guess_separator(survey *s, const char **note) {
    separator_fit best = fit_separator(s, s->separators[0]);
    size_t rival_lines = 0;
    for (size_t i = 1; i < s->separator_count; i++) {
        separator_fit fit = fit_separator(s, s->separators[i]);
        rival_lines = size_max(rival_lines, size_min(fit.lines, best.lines));
        best = fits_better(fit, best) ? fit : best;
    }
    if (rival_lines > 0 && rival_lines == best.lines)
        *note = "check this: another character splits the lines as evenly";
    for (size_t i = 0; s->separator_count > 1 && i < COUNT_OF(other_separators); i++) {
        separator_fit fit = fit_separator(s, other_separators[i]);
        if (fits_better(fit, best) && fit.shows_label && 10 * fit.lines >= 9 * s->line_count) {
            best = fit;
            *note = "it splits the lines most evenly";
        }
    }
    return best;
}

/* A title may be padded with separators, and either the header or the rows may end in one. */
static bool is_about_as_wide(const text_row *row, size_t width) {
    return row->cells.count + 1 >= width && text_row_filled_width(row) <= width &&
           (text_row_filled_cells(row) > 1 || width == 1);
}

/* Every row has a label, so the first line with one is a row. The header is the line above it,
 * or a line further up that names the label. */
static layout guess_header(survey *s, cell_separator separator, size_t width) {
    layout found = {separator, s->skipped_lines, false, false};
    for (size_t line = 0; line < s->line_count; line++) {
        if (!survey_split(s, line, separator) || !is_about_as_wide(&s->row, width))
            continue;
        bool names_label = has_cell(&s->row, is_label_name);
        if (!names_label && s->row.cells.count >= width && has_label(&s->row))
            break;
        if (!found.has_header || names_label || !has_cell(&s->row, span_is_digits))
            found = (layout){separator, s->lines[line].index, true, false};
        if (names_label)
            break;
    }
    return found;
}

static bool refuse_one_column(const survey *s, const char *name, error *err) {
    span rest = s->lines[0].text;
    return fail(err, ERROR_INVALID,
                "%s:%zu: \"%s\" is in no format that clickd reads, and no separator splits it into "
                "a label and features (if one does, give it with --set data.separator=C)",
                name, s->lines[0].index + 1, span_printable(take_line(&rest)).text);
}

static bool guess_layout(csv_rows *c, size_t *width, error *err) {
    survey s;
    if (!survey_start(&s, c->file, NULL, err))
        return false;
    separator_fit fit = guess_separator(&s, &c->separator_note);
    c->layout = guess_header(&s, fit.separator, *width = fit.width);
    text_row_free(&s.row);
    return !s.failed && (fit.width > 1 || refuse_one_column(&s, c->file->name, err));
}

static bool name_columns(csv_rows *c, size_t width, error *err) {
    uint64_t line;
    splitter_skip(c->file->lines, c->layout.skipped_lines);
    if (c->layout.has_header) {
        if (!splitter_next(c->file->lines, c->layout.separator, &c->row, &line, err))
            return false;
        text_row_unescape(&c->row);
        header_drop_prefix(&c->row, c->layout.separator, NULL);
        width = c->row.cells.count;
    }
    c->named_width = c->layout.has_header ? text_row_filled_width(&c->row) : width;
    if (!array_reserve(&c->names, width, err))
        return false;
    for (size_t i = 0; i < width; i++) {
        const char *name = c->layout.has_header ? arena_copy(&c->memory, c->row.cells.items[i], err)
                                                : arena_format(&c->memory, err, "c%zu", i + 1);
        if (!name)
            return false;
        c->names.items[c->names.count++] = span_of(name);
    }
    return true;
}

static bool has_name(const text_row *row, span name) {
    return name.size == 0 ||
           find_name(row->cells.items, row->cells.count, name) < row->cells.count ||
           span_equal(header_first_name(row, NULL), name);
}

static bool repeats_header(const csv_rows *c) {
    size_t named = 0;
    while (named < c->named_width && has_name(&c->row, c->names.items[named]))
        named++;
    return c->layout.has_header && named == c->named_width;
}

static row_outcome next(void *state, named_row *row, error *err) {
    csv_rows *c = state;
    splitter *lines = c->file->lines;
    do {
        splitter_release(lines);
        if (!splitter_next(lines, c->layout.separator, &c->row, &row->place, err))
            return ROW_FAILED;
        text_row_unescape(&c->row);
    } while (c->row.cells.count > 0 && repeats_header(c));
    if (c->row.cells.count == 0)
        return ROW_NONE;
    if (c->row.cells.count < c->named_width || text_row_filled_width(&c->row) > c->names.count) {
        error_set(err, ERROR_INVALID, "the row has %zu cells, and others have %zu",
                  c->row.cells.count, c->names.count);
        return ROW_BAD;
    }
    for (size_t i = 0; i < c->named_width; i++)
        if (!named_row_add_single(row, (named_cell){.name = c->names.items[i]},
                                  c->row.cells.items[i], err))
            return ROW_FAILED;
    return ROW_READ;
}

static void close_file(void *state) {
    csv_rows *c = state;
    text_row_free(&c->row);
    free(c->names.items);
    arena_free(&c->memory);
    free(c);
}

static void *open_file(data_file *file, const wanted_columns *wanted, error *err) {
    (void)wanted;
    csv_rows *c = memory_zeroed(1, sizeof *c, err);
    if (!c)
        return NULL;
    c->file = file;
    size_t width;
    if (guess_layout(c, &width, err) && name_columns(c, width, err))
        return c;
    close_file(c);
    return NULL;
}

bool csv_rows_describe(const void *state, sample *s, error *err) {
    const csv_rows *c = state;
    s->lacks_header = !c->layout.has_header;
    s->csv_separator = c->layout.separator;
    if (s->separator.value || !c->separator_note)
        return true;
    s->separator = (dialect_key){arena_copy(&s->memory, span_of(c->layout.separator.text), err),
                                 c->separator_note};
    return s->separator.value != NULL;
}

const row_format csv_rows_format = {
    .name = "CSV or TSV", .open = open_file, .next = next, .close = close_file};
