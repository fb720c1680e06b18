#include "cli/readers/csv/decimal_mark.h"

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
    return (decimal_marks){.stated = separator == ',' ? '.' : 0,
                           .has_semicolons = separator == ';',
                           .has_decimal_points = separator == ';' && has_decimal_point(text)};
}

span decimal_comma_tidy_id(span cell) {
    marked_number number = find_mark(cell.data, cell.data + cell.size);
    bool is_whole =
        number.mark == ',' && number.at > 0 && span_is(span_after(cell, number.at), ",0");
    return is_whole ? (span){cell.data, number.at} : cell;
}

/* Spreadsheets separate with semicolons where the comma is the decimal mark. */
static bool has_point_in_doubt(decimal_marks *seen, marked_number number) {
    seen->has_decimal_commas |= number.mark == ',';
    seen->has_decimal_points |= number.mark == '.' && !number.may_group_thousands;
    seen->has_doubtful_points |= number.mark == '.' && number.may_group_thousands;
    return seen->has_doubtful_points &&
           (seen->has_decimal_commas || (seen->has_semicolons && !seen->has_decimal_points));
}

static bool check_mark(decimal_marks *seen, marked_number number, span cell, error *err) {
    const char *mark = number.mark == ',' ? "comma" : "point";
    if (seen->stated)
        return number.mark == seen->stated ||
               fail(err, ERROR_INVALID,
                    "\"%s\" has a %s, but the decimal mark is \"%c\" (set data.decimal to the "
                    "file's own, and do not group thousands)",
                    span_printable(cell).text, mark, seen->stated);
    if (!(number.mark == ',' && number.may_group_thousands) && !has_point_in_doubt(seen, number))
        return true;
    return fail(err, ERROR_INVALID,
                "the %s in %s\"%s\" may be a decimal mark or group thousands (set data.decimal to "
                "\".\" or \",\")",
                number.may_group_thousands ? mark : "point",
                number.may_group_thousands ? "" : "a number before ", span_printable(cell).text);
}

bool decimal_marks_settle(decimal_marks *seen, char *text, size_t size, error *err) {
    marked_number number = find_mark(text, text + size);
    if (number.mark == 0)
        return true;
    if (!check_mark(seen, number, (span){text, size}, err))
        return false;
    text[number.at] = '.';
    return true;
}
