/* What the text of one value suggests. */
#include "base/memory.h"
#include "cli/init/clues.h"

#include <ctype.h>

#define MONTHS                                                                                     \
    " jan feb mar apr may jun jul aug sep sept oct nov dec january february march april june "     \
    "july august september october november december "

bool is_label_value(span value) {
    value = span_trim(value);
    if (value.size > 1 && (value.data[0] == '-' || value.data[0] == '+'))
        value = span_after(value, 1);
    /* np.savetxt writes 1.000000000000000000e+00. */
    if (value.size > 4 && span_is_any_case(span_after(value, value.size - 4), "e+00"))
        value.size -= 4;
    if (value.size > 2 && (value.data[1] == '.' || value.data[1] == ',') &&
        span_has_only(span_after(value, 2), "0"))
        value.size = 1;
    return is_among(value, " 0 1 true false ");
}

static size_t take_digits(span *text) {
    size_t count = 0;
    for (; text->size > 0 && isdigit((unsigned char)text->data[0]); count++)
        *text = span_after(*text, 1);
    return count;
}

/* As "2 Jan 2024" or "January 2, 2024": a month's name, and otherwise only numbers. */
static bool is_worded_date(span value) {
    size_t digits = 0;
    for (size_t i = 0; i < value.size; i++)
        digits += isdigit((unsigned char)value.data[i]) != 0;
    if (digits < 3 || !is_among(take_name_word(&value), MONTHS))
        return false;
    span next = take_name_word(&value);
    return next.size == 0 || is_among(next, " am pm utc gmt ");
}

/* Three numbers with one separator between them, of which the first or the last may be a year. */
static bool is_numeric_date(span value) {
    size_t digits[3];
    char separator = 0;
    for (int i = 0; i < 3; i++) {
        digits[i] = take_digits(&value);
        if (i == 2)
            break;
        if (value.size == 0 || !span_has_only((span){value.data, 1}, "-/.") ||
            (i == 1 && value.data[0] != separator))
            return false;
        separator = value.data[0];
        value = span_after(value, 1);
    }
    bool has_year = digits[0] == 4 || digits[2] == 4 || (separator == '/' && digits[2] == 2);
    return has_year && digits[0] > 0 && digits[2] > 0 && digits[1] - 1 < 2 &&
           digits[0] + digits[2] <= 6 && (value.size == 0 || strchr(" T", value.data[0]));
}

bool is_date(span value) {
    return is_numeric_date(value) || is_worded_date(value);
}

static bool take_thousands_separator(span *text) {
    static const char *const separators[] = {",", ".", " ", "'", "\u00a0", "\u202f"};
    for (size_t i = 0; i < COUNT_OF(separators); i++)
        if (span_starts_with(*text, span_of(separators[i]))) {
            *text = span_after(*text, strlen(separators[i]));
            return true;
        }
    return false;
}

bool is_formatted_number(span value) {
    static const char *const units[] = {"%", "$", "€", "£", "¥"};
    bool has_unit = false;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        span unit = span_of(units[i]);
        if (value.size <= unit.size)
            continue;
        if (span_starts_with(value, unit))
            value = span_after(value, unit.size);
        else if (span_equal(span_after(value, value.size - unit.size), unit))
            value.size -= unit.size;
        else
            continue;
        has_unit = true;
    }
    if (has_unit)
        return span_has_only(value, "0123456789.,- ");
    value = span_after(value, span_starts_with(value, span_of("-")));
    size_t groups = 0, first = take_digits(&value), digits = 3;
    for (; digits == 3 && take_thousands_separator(&value); groups++)
        digits = take_digits(&value);
    return value.size == 0 && first - 1 < 3 && groups > (digits != 3);
}
