#include "cli/readers/csv/layout.h"

#include "base/text.h"
#include "cli/readers/csv/headerless.h"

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
    size_t width = record_filled_width(&s->row), line = 0;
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
    record_free(&s.row);
    return ok;
}
