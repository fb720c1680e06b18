#include "cli/readers/csv/headerless.h"

#include "base/text.h"

/* Among data.columns; their count if the label is not one of them. */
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
            record_filled_width(&s->row) > width)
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
        if (record_filled_width(&s->row) == width)
            return false;
        span label = s->row.cells.items[label_at];
        has_other_values |= label.size > 0 && !survey_is_label(s, label);
    }
    return has_other_values;
}

bool headerless_layout(survey *s, cell_separator widest, layout *found, const char *name) {
    bool is_wide = s->wanted->settings->data.columns.count > 2;
    found->separator = is_wide ? widest : survey_default_separator(s);
    if (s->follows_settings ? !check_stated(s, name)
                            : !choose_separator(s, &found->separator, name))
        return false;
    found->lacks_label = rows_lack_label(s, found->separator);
    return true;
}
