#include "cli/readers/csv/survey.h"

#include "cli/readers/cells/wanted.h"
#include "cli/readers/text/text_row.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>

const cell_separator usual_separators[] = {{"\t"}, {";"}, {","}, {"|"}};

/* Excel's "sep=;", which other programs quote or pad with separators when they save it again. */
static bool obey_separator_line(survey *s, span line) {
    if (line.size > 0 && line.data[0] == '"')
        line = span_after(line, 1);
    if (line.size < 5 || !span_is_any_case((span){line.data, 4}, "sep=") ||
        span_has_only((span){line.data + 4, 1}, "\"") || line.data[4] == 0 ||
        !span_has_only(span_after(line, 5), "\t;,|\" "))
        return false;
    s->separators[0] = (cell_separator){{line.data[4]}};
    s->follows_settings = false;
    s->separator_count = 1;
    return true;
}

/* Returns how many lines a "sep=" line takes, with the blank ones above it. */
static size_t list_lines(survey *s, span text) {
    size_t skipped = 0;
    for (size_t index = 0; text.size > 0 && s->line_count < PREVIEW_LINES; index++) {
        span start = text, line = without_byte_order_mark(take_line(&text));
        if (s->line_count == 0 && obey_separator_line(s, line)) {
            skipped = index + 1;
        } else if (!span_has_only(line, "\t;,| ")) {
            s->lines[s->line_count].text = start;
            s->lines[s->line_count++].index = index;
        }
    }
    return skipped;
}

span header_first_name(const text_row *row, const wanted_columns *wanted) {
    assert(row->cells.count > 0);
    const span *cells = row->cells.items, prefix = span_of("# ");
    if (!span_starts_with(cells[0], prefix))
        return cells[0];
    span name = span_trim(span_after(cells[0], prefix.size));
    /* In "# of views", or beside a column of the shorter name, the sign means "number". Before a
     * number, it makes a comment of a row. */
    bool stays = name.size == 0 || span_starts_with(name, span_of("of ")) ||
                 find_name(cells, row->cells.count, name) < row->cells.count ||
                 isdigit((unsigned char)name.data[0]) || (wanted && wanted_find(wanted, cells[0]));
    return stays ? cells[0] : name;
}

void header_drop_prefix(text_row *row, cell_separator separator, const wanted_columns *wanted) {
    span *cells = row->cells.items;
    if (row->cells.count > 1 && separator_is(separator, ' ') && span_is(cells[0], "#") &&
        !span_is_digits(cells[1]))
        memmove(cells, cells + 1, --row->cells.count * sizeof *cells);
    else if (row->cells.count > 0)
        cells[0] = header_first_name(row, wanted);
}

bool survey_split(survey *s, size_t line, cell_separator separator) {
    assert(line < s->line_count);
    error problem = {.kind = ERROR_INVALID};
    if (text_row_scan(&s->row, s->lines[line].text, s->is_all, separator, &problem) == SCAN_DONE) {
        header_drop_prefix(&s->row, separator, s->wanted);
        return true;
    }
    if (problem.kind != ERROR_INVALID) {
        *s->err = problem;
        s->failed = true;
    }
    return false;
}

bool survey_start(survey *s, const data_file *file, const wanted_columns *wanted, error *err) {
    const char *stated = file->settings->separator;
    *s = (survey){.wanted = wanted,
                  .is_all = file->preview_is_all,
                  .separator_count = USUAL_SEPARATOR_COUNT,
                  .follows_settings = strcmp(stated, "auto") != 0,
                  .err = err};
    memcpy(s->separators, usual_separators, sizeof usual_separators);
    if (s->follows_settings) {
        snprintf(s->separators[0].text, sizeof s->separators[0].text, "%s", stated);
        s->separator_count = 1;
    }
    s->skipped_lines = list_lines(s, file->preview);
    return s->line_count > 0 ||
           fail(err, ERROR_INVALID, "%s: %s (check the step that wrote it)", file->name,
                s->is_all ? "the file is empty" : "the file starts with too many blank lines");
}

bool survey_splits_a_list(const survey *s, cell_separator separator) {
    for (size_t i = 0; i < s->wanted->count; i++)
        if (s->wanted->items[i].separator && strstr(s->wanted->items[i].separator, separator.text))
            return true;
    return false;
}

cell_separator survey_default_separator(const survey *s) {
    if (s->separator_count == 1)
        return s->separators[0];
    const cell_separator comma = {","}, tab = {"\t"};
    return survey_splits_a_list(s, comma) ? tab : comma;
}

bool survey_is_label(const survey *s, span cell) {
    const char *characters = s->wanted->settings->data.count ? "0123456789-.,eE+" : "01-.,eE+";
    return (cell.size > 0 && span_has_only((span){cell.data, 1}, "0123456789-") &&
            span_has_only(cell, characters)) ||
           span_is_any_case(cell, "true") || span_is_any_case(cell, "false") ||
           span_is(cell, "t") || span_is(cell, "f");
}

bool survey_is_row(const survey *s, size_t width, size_t label_at) {
    const text_row *row = &s->row;
    if (row->cells.count < width || text_row_filled_width(row) > width)
        return false;
    if (label_at < width)
        return survey_is_label(s, row->cells.items[label_at]);
    return text_row_filled_cells(row) > size_max(width / 2, 1);
}
