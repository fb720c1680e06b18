/* Finds a table's separator and header, or checks its rows against data.columns if it has none. */
#include "base/text.h"
#include "cli/readers/csv/survey.h"

/* The label's place among data.columns; their count if it is not one of them. */
static size_t label_position(const survey *s) {
    const data_settings *data = &s->wanted->settings->data;
    size_t at = 0;
    while (at < data->columns.count &&
           !span_is_any_case(span_of(data->columns.items[at]), data->label))
        at++;
    return at;
}

/* The lines that a separator splits into data.columns, and those of them that have a label. */
typedef struct {
    size_t rows, labels;
} row_fit;

static row_fit fit_rows(survey *s, cell_separator separator) {
    size_t width = s->wanted->settings->data.columns.count, label_at = label_position(s);
    size_t least = size_max(s->wanted->labelled ? width : width - 1, 2);
    row_fit fit = {0};
    for (size_t line = 0; line < s->line_count; line++) {
        if (!survey_split(s, line, separator) || s->row.cells.count < least ||
            text_row_filled_width(&s->row) > width)
            continue;
        fit.rows++;
        fit.labels += label_at < width && survey_is_row(s, width, label_at);
    }
    return width <= 2 && survey_splits_a_list(s, separator) ? (row_fit){0} : fit;
}

/* The best fit wins. Of two that fit alike, the one that splits a list loses. */
static bool choose_separator(survey *s, cell_separator *best, const char *name) {
    size_t best_score = 0;
    const cell_separator *rival = NULL;
    for (const cell_separator *trial = s->separators; trial < s->separators + s->separator_count;
         trial++) {
        row_fit fit = fit_rows(s, *trial);
        size_t score =
            fit.rows ? 2 * (fit.rows + fit.labels) + !survey_splits_a_list(s, *trial) : 0;
        if (score > best_score) {
            best_score = score;
            *best = *trial;
            rival = NULL;
        } else if (score > 0 && score == best_score && !separator_is(*best, '\t')) {
            rival = trial;
        }
    }
    return !rival || fail(s->err, ERROR_INVALID,
                          "%s: both \"%s\" and \"%s\" split the rows into data.columns (set "
                          "data.separator)",
                          name, best->text, rival->text);
}

/* Rows without a label are easy to fit, even as one cell each. So a file is of another dialect if
 * another separator finds a label in each of them. */
static bool check_stated(survey *s, const char *name) {
    size_t width = s->wanted->settings->data.columns.count;
    row_fit stated = fit_rows(s, s->separators[0]);
    bool fits = stated.rows > 0 || width == 1 ||
                (width == 2 && (!s->wanted->labelled || survey_splits_a_list(s, s->separators[0])));
    for (size_t i = 0; i < USUAL_SEPARATOR_COUNT && stated.labels == 0; i++)
        fits &= fit_rows(s, usual_separators[i]).labels < size_max(stated.rows, 1);
    return fits || fail(s->err, ERROR_INVALID,
                        "%s:%zu: data.separator is \"%s\", which does not split the rows into the "
                        "%zu cells of data.columns (correct one of the two)",
                        name, s->lines[0].index + 1,
                        text_shown(span_of(s->separators[0].text)).text, width);
}

/* Rows without the label but with a trailing separator are as wide as whole ones. They show by a
 * last cell that is always empty, and by other values where the label should be. */
static bool rows_lack_label(survey *s, cell_separator separator) {
    size_t width = s->wanted->settings->data.columns.count, label_at = label_position(s);
    if (s->wanted->labelled || label_at == width || !survey_split(s, 0, separator))
        return false;
    if (s->row.cells.count != width)
        return s->row.cells.count == width - 1;
    bool has_other_values = false;
    for (size_t line = 0; line < s->line_count; line++) {
        if (!survey_split(s, line, separator) || s->row.cells.count != width)
            continue;
        if (text_row_filled_width(&s->row) == width)
            return false;
        span label = s->row.cells.items[label_at];
        has_other_values |= label.size > 0 && !survey_is_label(s, label);
    }
    return has_other_values;
}

/* For a file without a header, whose cells data.columns names: sets `separator` and `lacks_label`.
 * `widest` splits the first line into the most cells, and serves if no line fits. */
static bool headerless_layout(survey *s, cell_separator widest, layout *found, const char *name) {
    bool is_wide = s->wanted->settings->data.columns.count > 2;
    found->separator = is_wide ? widest : survey_default_separator(s);
    if (s->follows_settings ? !check_stated(s, name)
                            : !choose_separator(s, &found->separator, name))
        return false;
    found->lacks_label = rows_lack_label(s, found->separator);
    return true;
}

typedef struct {
    size_t line, named, width;
    cell_separator separator;
} header_guess;

static header_guess guess_line(survey *s, size_t line) {
    header_guess best = {.line = line, .separator = survey_default_separator(s)};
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
        best.separator = survey_default_separator(s);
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

/* Shuffling or sorting a file moves its header down, and the rows above it are no title. Returns
 * the first of them, or else the header's line. */
static size_t first_row_above(survey *s, header_guess header) {
    if (!survey_split(s, header.line, header.separator))
        return header.line;
    size_t width = text_row_filled_width(&s->row), line = 0;
    size_t label_at =
        find_name(s->row.cells.items, width, span_of(s->wanted->settings->data.label));
    while (line < header.line &&
           !(survey_split(s, line, header.separator) && survey_is_row(s, width, label_at)))
        line++;
    return line;
}

static bool refuse_header(const survey *s, const char *name) {
    span rest = s->lines[0].text;
    return fail(
        s->err, ERROR_INVALID,
        "%s:%zu: no column \"%s\", nor any other, is found in \"%s\" with data.separator "
        "\"%s\" (set it to the file's separator, or set data.columns if there is no header)",
        name, s->lines[0].index + 1, s->wanted->items[0].name.data,
        span_printable(take_line(&rest)).text,
        s->follows_settings ? text_shown(span_of(s->separators[0].text)).text : "auto");
}

static bool decide(survey *s, layout *found, const char *name) {
    header_guess header = guess_header(s);
    bool is_convincing = 2 * header.named > s->wanted->count;
    size_t first_row = is_convincing ? first_row_above(s, header) : header.line;
    if (s->wanted->settings->data.columns.count > 0 && (!is_convincing || first_row < header.line))
        return headerless_layout(s, guess_line(s, 0).separator, found, name);
    if (header.named == 0 && (header.width == 1 || s->follows_settings))
        return refuse_header(s, name);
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
    text_row_free(&s.row);
    return ok;
}
