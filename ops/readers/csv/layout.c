#include "ops/readers/csv/layout.h"

#include "ops/readers/csv/survey.h"

typedef struct {
    size_t line, named, width;
    cell_separator separator;
} header_guess;

static bool splits_a_feature(const survey *s, cell_separator separator) {
    for (size_t i = 0; i < s->wanted->count; i++)
        if (s->wanted->items[i].separator && strstr(s->wanted->items[i].separator, separator.text))
            return true;
    return false;
}

/* A file of one column shows no separator. A comma at least exposes rows that have more. */
static cell_separator default_separator(const survey *s) {
    if (s->separator_count == 1)
        return s->separators[0];
    const cell_separator comma = {","}, tab = {"\t"};
    return splits_a_feature(s, comma) ? tab : comma;
}

static header_guess guess_line(survey *s, size_t line) {
    header_guess best = {.line = line, .separator = default_separator(s)};
    for (size_t i = 0; i < s->separator_count; i++) {
        cell_separator separator = s->separators[i];
        if (!survey_split(s, line, separator))
            continue;
        size_t width = s->row.cells.count;
        size_t named = wanted_count_named(s->wanted, s->row.cells.items, width);
        if (named > best.named || (named == best.named && width > best.width))
            best = (header_guess){line, named, width, separator};
    }
    if (best.width == 1)
        best.separator = default_separator(s);
    return best;
}

static header_guess guess_header(survey *s) {
    header_guess best = guess_line(s, 0);
    for (size_t line = 1; line < s->line_count && best.named < s->wanted->count; line++) {
        header_guess guess = guess_line(s, line);
        if (guess.named > best.named || (best.named == 0 && best.width == 1 && guess.width > 1))
            best = guess;
    }
    return best;
}

static bool looks_like_label(span cell) {
    return (cell.size > 0 && span_has_only(cell, "01-.,")) || span_is_any_case(cell, "true") ||
           span_is_any_case(cell, "false");
}

static bool looks_like_row(const record *row, size_t width, size_t label_at) {
    if (row->cells.count < width || record_filled_width(row) > width)
        return false;
    if (label_at < width)
        return looks_like_label(row->cells.items[label_at]);
    size_t filled = 0;
    for (size_t i = 0; i < width; i++)
        filled += row->cells.items[i].size > 0;
    return filled > size_max(width / 2, 1);
}

/* Shuffling or sorting a file moves its header down, and the rows above it are no title. Returns
 * the first of them, or else the header's line. */
static size_t first_row_above(survey *s, header_guess header) {
    if (!survey_split(s, header.line, header.separator))
        return header.line;
    size_t width = record_filled_width(&s->row), line = 0;
    size_t label_at =
        find_name(s->row.cells.items, width, span_of(s->wanted->settings->data.label));
    while (line < header.line &&
           !(survey_split(s, line, header.separator) && looks_like_row(&s->row, width, label_at)))
        line++;
    return line;
}

static size_t count_fitting_rows(survey *s, cell_separator separator) {
    size_t width = s->wanted->settings->data.columns.count, fitting = 0;
    size_t least = size_max(s->wanted->labelled ? width : width - 1, 2);
    for (size_t line = 0; line < s->line_count; line++)
        fitting += survey_split(s, line, separator) && s->row.cells.count >= least &&
                   record_filled_width(&s->row) <= width;
    return fitting;
}

static cell_separator separator_of_rows(survey *s) {
    size_t width = s->wanted->settings->data.columns.count, best_score = 0;
    cell_separator best = default_separator(s);
    if (width > 2)
        best = guess_line(s, 0).separator;
    for (size_t i = 0; i < s->separator_count; i++) {
        cell_separator separator = s->separators[i];
        bool doubtful = splits_a_feature(s, separator);
        size_t fitting = doubtful && width <= 2 ? 0 : count_fitting_rows(s, separator);
        size_t score = 2 * fitting + !doubtful;
        if (fitting > 0 && score > best_score) {
            best_score = score;
            best = separator;
        }
    }
    return best;
}

/* Rows without the label but with a trailing separator are as wide as whole ones. They show by a
 * last cell that is always empty, and by other values where the label should be. */
static bool rows_lack_label(survey *s, cell_separator separator) {
    const data_settings *data = &s->wanted->settings->data;
    size_t width = data->columns.count, label_at = 0;
    while (label_at < width &&
           !span_is_any_case(span_of(data->columns.items[label_at]), data->label))
        label_at++;
    if (s->wanted->labelled || label_at == width || !survey_split(s, 0, separator))
        return false;
    if (s->row.cells.count != width)
        return s->row.cells.count == width - 1;
    bool has_other_values = false;
    for (size_t line = 0; line < s->line_count; line++) {
        if (!survey_split(s, line, separator) || s->row.cells.count != width)
            continue;
        if (record_filled_width(&s->row) == width)
            return false;
        span label = s->row.cells.items[label_at];
        has_other_values |= label.size > 0 && !looks_like_label(label);
    }
    return has_other_values;
}

static bool decide(survey *s, layout *found, const char *name) {
    header_guess header = guess_header(s);
    bool is_convincing = 2 * header.named > s->wanted->count;
    size_t first_row = is_convincing ? first_row_above(s, header) : header.line;
    if (s->wanted->settings->data.columns.count > 0 &&
        (!is_convincing || first_row < header.line)) {
        found->separator = separator_of_rows(s);
        found->lacks_label = rows_lack_label(s, found->separator);
        return true;
    }
    *found = (layout){header.separator, s->lines[header.line].index, .has_header = true};
    return first_row == header.line ||
           fail(s->err, ERROR_INVALID,
                "%s:%zu: this row stands above the header on line %zu (move the header to the top)",
                name, s->lines[first_row].index + 1, found->skipped_lines + 1);
}

bool layout_detect(layout *found, const data_file *file, const wanted_columns *wanted, error *err) {
    survey s;
    if (!survey_start(&s, file, wanted, err))
        return false;
    *found = (layout){.skipped_lines = s.skipped_lines};
    bool ok = decide(&s, found, file->name) && !s.failed;
    record_free(&s.row);
    return ok;
}
