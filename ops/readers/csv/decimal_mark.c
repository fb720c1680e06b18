#include "ops/readers/csv/decimal_mark.h"

typedef struct {
    char mark; /* ',' or '.'; 0 if the text is no number with one of them */
    size_t at;
    bool may_group_thousands;
} marked_number;

static const char *skip_digits(const char *at, const char *end) {
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

static const char *skip_sign(const char *at, const char *end) {
    return at < end && (*at == '-' || *at == '+') ? at + 1 : at;
}

static bool is_exponent(const char *at, const char *end) {
    if (*at != 'e' && *at != 'E')
        return false;
    at = skip_sign(at + 1, end);
    return at < end && skip_digits(at, end) == end;
}

static marked_number find_mark(const char *text, const char *end) {
    const char *whole = skip_sign(text, end), *mark = skip_digits(whole, end);
    if (mark == end || (*mark != ',' && *mark != '.'))
        return (marked_number){0};
    const char *rest = skip_digits(mark + 1, end);
    ptrdiff_t whole_digits = mark - whole, decimals = rest - (mark + 1);
    if (decimals == 0 || (rest < end && !is_exponent(rest, end)))
        return (marked_number){0};
    bool starts_like_thousands = whole_digits >= 1 && whole_digits <= 3 && *whole != '0';
    return (marked_number){*mark, (size_t)(mark - text),
                           starts_like_thousands && decimals == 3 && rest == end};
}

char decimal_mark_shown(span cell) {
    marked_number number = find_mark(cell.data, cell.data + cell.size);
    if (number.may_group_thousands)
        return 0;
    return number.mark;
}

static bool has_decimal_point(span text) {
    const char *cell = text.data, *end = text.data + text.size;
    for (const char *at = cell; at <= end; at++) {
        if (at < end && *at != ';' && *at != '\n' && *at != '\r' && *at != '"')
            continue;
        if (decimal_mark_shown(span_trim((span){cell, (size_t)(at - cell)})) == '.')
            return true;
        cell = at + 1;
    }
    return false;
}

decimal_marks decimal_marks_start(const char *decimal, span text, char separator) {
    if (strcmp(decimal, "auto") != 0)
        return (decimal_marks){.stated = decimal[0]};
    return (decimal_marks){.has_semicolons = separator == ';',
                           .has_decimal_points = separator == ';' && has_decimal_point(text)};
}

span decimal_comma_tidy_id(span cell) {
    marked_number number = find_mark(cell.data, cell.data + cell.size);
    bool is_whole =
        number.mark == ',' && number.at > 0 && span_is(span_after(cell, number.at), ",0");
    return is_whole ? (span){cell.data, number.at} : cell;
}

/* Spreadsheets separate with semicolons where the comma is the decimal mark. */
static bool is_in_doubt(decimal_marks *seen, marked_number number) {
    seen->has_decimal_commas |= number.mark == ',' && !number.may_group_thousands;
    seen->has_decimal_points |= number.mark == '.' && !number.may_group_thousands;
    seen->has_doubtful_points |= number.mark == '.' && number.may_group_thousands;
    return seen->has_doubtful_points &&
           (seen->has_decimal_commas || (seen->has_semicolons && !seen->has_decimal_points));
}

bool decimal_marks_settle(decimal_marks *seen, char *text, size_t size, error *err) {
    marked_number number = find_mark(text, text + size);
    if (number.mark == 0)
        return true;
    if (seen->stated && number.mark != seen->stated)
        return fail(err, ERROR_INVALID,
                    "\"%s\" has a %s, but data.decimal is \"%c\" (set data.decimal to the file's "
                    "mark, and do not group thousands)",
                    span_printable((span){text, size}).text, number.mark == ',' ? "comma" : "point",
                    seen->stated);
    if (!seen->stated && is_in_doubt(seen, number))
        return fail(err, ERROR_INVALID,
                    "the point in %s\"%s\" may group thousands, since the file has %s (set "
                    "data.decimal, and do not group thousands)",
                    number.mark == ',' ? "a number before " : "",
                    span_printable((span){text, size}).text,
                    seen->has_decimal_commas ? "decimal commas" : "semicolons");
    if (seen->stated || !number.may_group_thousands)
        text[number.at] = '.';
    return true;
}
