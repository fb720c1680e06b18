#include "ops/init/csv_rows.h"

#include "ops/init/clues.h"
#include "ops/readers/csv/layout.h"
#include "ops/readers/csv/survey.h"

typedef struct {
    data_file *file;
    layout layout;
    record row;
    ARRAY(span) names;
    size_t named_width; /* without empty names at the end */
    arena memory;
} csv_rows;

typedef struct {
    size_t width, lines;
} usual_width;

static usual_width find_usual_width(survey *s, cell_separator separator) {
    size_t widths[PREVIEW_LINES];
    usual_width best = {1, 0};
    for (size_t line = 0; line < s->line_count; line++) {
        widths[line] = survey_split(s, line, separator) ? s->row.cells.count : 0;
        size_t same = 0;
        for (size_t other = 0; other <= line; other++)
            same += widths[other] == widths[line];
        if (widths[line] > 1 && same >= best.lines)
            best = (usual_width){widths[line], same};
    }
    return best;
}

static bool has_cell(const record *row, bool (*test)(span)) {
    for (size_t i = 0; i < row->cells.count; i++)
        if (test(row->cells.items[i]))
            return true;
    return false;
}

/* A title may be padded with separators, and either the header or the rows may end in one. */
static bool is_about_as_wide(const record *row, size_t width) {
    size_t filled = 0;
    for (size_t i = 0; i < row->cells.count; i++)
        filled += row->cells.items[i].size > 0;
    return row->cells.count + 1 >= width && record_filled_width(row) <= width &&
           (filled > 1 || width == 1);
}

/* Every row has a label, so the first line with one is a row. The header is the line above it,
 * or a line further up that names the label. */
static layout guess_header(survey *s, cell_separator separator, size_t width) {
    layout found = {separator, s->skipped_lines, false, false};
    for (size_t line = 0; line < s->line_count; line++) {
        if (!survey_split(s, line, separator) || !is_about_as_wide(&s->row, width))
            continue;
        bool names_label = has_cell(&s->row, is_label_name);
        if (!names_label && s->row.cells.count >= width && has_cell(&s->row, is_label_value))
            break;
        if (!found.has_header || names_label || !has_cell(&s->row, span_is_digits))
            found = (layout){separator, s->lines[line].index, true, false};
        if (names_label)
            break;
    }
    return found;
}

static bool guess_layout(csv_rows *c, size_t *width, error *err) {
    survey s;
    if (!survey_start(&s, c->file, NULL, err))
        return false;
    cell_separator separator = s.separators[0];
    usual_width best = {1, 0};
    for (size_t i = 0; i < s.separator_count; i++) {
        usual_width usual = find_usual_width(&s, s.separators[i]);
        if (usual.lines > best.lines) {
            best = usual;
            separator = s.separators[i];
        }
    }
    c->layout = guess_header(&s, separator, *width = best.width);
    record_free(&s.row);
    return !s.failed;
}

static bool name_columns(csv_rows *c, size_t width, error *err) {
    uint64_t line;
    splitter_skip(c->file->lines, c->layout.skipped_lines);
    if (c->layout.has_header) {
        if (!splitter_next(c->file->lines, c->layout.separator, &c->row, &line, err))
            return false;
        record_unescape(&c->row);
        width = c->row.cells.count;
    }
    c->named_width = c->layout.has_header ? record_filled_width(&c->row) : width;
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

static bool repeats_header(const csv_rows *c) {
    size_t named = 0;
    while (named < c->named_width &&
           find_name(c->row.cells.items, c->row.cells.count, c->names.items[named]) <
               c->row.cells.count + (c->names.items[named].size == 0))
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
        record_unescape(&c->row);
    } while (c->row.cells.count > 0 && repeats_header(c));
    if (c->row.cells.count == 0)
        return ROW_NONE;
    if (c->row.cells.count < c->named_width || record_filled_width(&c->row) > c->names.count) {
        error_set(err, ERROR_INVALID, "the row has %zu cells, and others have %zu",
                  c->row.cells.count, c->names.count);
        return ROW_BAD;
    }
    for (size_t i = 0; i < c->named_width; i++)
        if (!named_row_add_cell(row, (named_cell){.name = c->names.items[i]}, err) ||
            !named_row_add_text(row, c->row.cells.items[i], err))
            return ROW_FAILED;
    return ROW_READ;
}

static void close_file(void *state) {
    csv_rows *c = state;
    record_free(&c->row);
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

bool csv_rows_lack_header(const void *state) {
    return !((const csv_rows *)state)->layout.has_header;
}

cell_separator csv_rows_separator(const void *state) {
    return ((const csv_rows *)state)->layout.separator;
}

const row_format csv_rows_format = {
    .name = "CSV or TSV", .open = open_file, .next = next, .close = close_file};
