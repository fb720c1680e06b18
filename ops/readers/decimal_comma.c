#include "ops/readers/decimal_comma.h"

#include <stdbool.h>

static char *skip_digits(char *at, const char *end) {
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

static char *skip_sign(char *at, const char *end) {
    return at < end && (*at == '-' || *at == '+') ? at + 1 : at;
}

static bool is_exponent(char *at, const char *end) {
    if (*at != 'e' && *at != 'E')
        return false;
    at = skip_sign(at + 1, end);
    return at < end && skip_digits(at, end) == end;
}

void decimal_comma_rewrite(char *text, size_t size) {
    const char *end = text + size;
    char *whole = skip_sign(text, end), *comma = skip_digits(whole, end);
    if (comma == end || *comma != ',')
        return;
    char *rest = skip_digits(comma + 1, end);
    ptrdiff_t whole_digits = comma - whole, decimals = rest - (comma + 1);
    bool may_be_grouped = whole_digits >= 1 && whole_digits <= 3 && *whole != '0' && decimals == 3;
    if (decimals > 0 && (rest == end ? !may_be_grouped : is_exponent(rest, end)))
        *comma = '.';
}
