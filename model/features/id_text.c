#include "model/features/id_text.h"

#include "base/hash.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_NUMBER = 400, MOST_EXPONENT_DIGITS = 2 };

bool parse_integer(span text, uint64_t *magnitude, bool *negative) {
    if (text.size > 2 && text.data[text.size - 2] == '.' && text.data[text.size - 1] == '0')
        text.size -= 2;
    *negative = text.size > 0 && text.data[0] == '-';
    size_t i = *negative;
    if (i == text.size || (text.data[i] == '0' && i + 1 < text.size))
        return false;
    for (*magnitude = 0; i < text.size; i++) {
        unsigned digit = (unsigned char)text.data[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(*magnitude, 10U, magnitude) ||
            __builtin_add_overflow(*magnitude, digit, magnitude))
            return false;
    }
    return !*negative || *magnitude <= (uint64_t)1 << 63;
}

bool parse_real(span text, double *value) {
    char copy[LONGEST_NUMBER + 1], *end;
    if (text.size == 0 || text.size > LONGEST_NUMBER)
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    *value = strtod(copy, &end);
    return end == copy + text.size && !strpbrk(copy, "xX");
}

/* False for most hashed ids, with one branch where parsing would take a wrong one at some digit. */
static bool may_be_integer(span text) {
    uint64_t start;
    if (text.size < sizeof start)
        return true;
    memcpy(&start, text.data, sizeof start);
    return (start & 0xc0c0c0c0c0c0c0c0) == 0;
}

uint64_t id_of_text(span text) {
    uint64_t magnitude;
    bool negative;
    if (may_be_integer(text) && parse_integer(text, &magnitude, &negative))
        return negative ? 0 - magnitude : magnitude;
    return hash_bytes(text.data, text.size);
}

/* The start of a number has a digit, sign or point in each place, but for an exponent's letter. So
 * one test on eight bytes rules out nearly all hashed ids. */
static bool may_spell_a_number(span text) {
    uint64_t start;
    if (text.size < sizeof start)
        return memchr(text.data, '.', text.size) || (text.size > 2 && text.data[2] < '0') ||
               (text.size > 3 && text.data[3] < '0');
    memcpy(&start, text.data, sizeof start);
    /* Points and signs are 0x2_, digits 0x3_, and letters have the bit 0x40. */
    return (start & 0xc0c0c0c0c0c0c0c0) == 0 || (~start & ~start >> 2 & 0x0000000010101010) != 0;
}

bool id_of_plain_text(span text, uint64_t *id) {
    assert(text.size > 0);
    uint64_t magnitude;
    bool negative;
    span digits;
    if (may_be_integer(text) && parse_integer(text, &magnitude, &negative)) {
        *id = negative ? 0 - magnitude : magnitude;
        return true;
    }
    *id = hash_bytes(text.data, text.size);
    if ((unsigned char)text.data[0] <= ' ' || (unsigned char)text.data[text.size - 1] <= ' ')
        return false;
    return !may_spell_a_number(text) || spelling_of(text, &digits) == SPELLS_NO_NUMBER;
}

static bool take_any_of(span *text, const char *set) {
    bool is_next = text->size > 0 && span_has_only((span){text->data, 1}, set);
    *text = span_after(*text, is_next);
    return is_next;
}

static span take_digits(span *text) {
    span digits = {text->data, 0};
    while (digits.size < text->size && (unsigned char)(digits.data[digits.size] - '0') <= 9)
        digits.size++;
    *text = span_after(*text, digits.size);
    return digits;
}

static size_t significant_digits(span whole, span fraction) {
    if (whole.size > 0 && whole.data[0] != '0')
        return whole.size + fraction.size;
    while (fraction.size > 0 && fraction.data[0] == '0')
        fraction = span_after(fraction, 1);
    return fraction.size;
}

/* %g, spreadsheets and 32-bit floats keep 6 to 9 digits. R writes 1e+05 only if it is exact. */
static bool is_cut_short(span fraction, span exponent, bool has_plus) {
    size_t power = 0;
    for (size_t i = 0; i < exponent.size; i++)
        power = 10 * power + (size_t)(exponent.data[i] - '0');
    return has_plus && fraction.size + 1 >= FLT_DIG && fraction.size + 1 <= FLT_DECIMAL_DIG &&
           fraction.size < power;
}

spelling spelling_of(span text, span *digits) {
    span rest = text;
    take_any_of(&rest, "-");
    span whole = take_digits(&rest);
    *digits = (span){text.data, text.size - rest.size};
    bool has_point = take_any_of(&rest, ".");
    span fraction = take_digits(&rest);
    if (whole.size + fraction.size == 0 || (whole.size > 1 && whole.data[0] == '0'))
        return SPELLS_NO_NUMBER;
    if (take_any_of(&rest, "eE")) {
        bool is_large = take_any_of(&rest, "+"), has_sign = is_large || take_any_of(&rest, "-");
        span exponent = take_digits(&rest);
        bool is_exponent =
            exponent.size > 0 && exponent.size <= MOST_EXPONENT_DIGITS && rest.size == 0;
        if (!is_exponent || whole.size != 1 || !(has_point || has_sign))
            return SPELLS_NO_NUMBER;
        return is_cut_short(fraction, exponent, is_large) ? SPELLS_ROUNDED : SPELLS_FLOAT;
    }
    if (rest.size > 0 || !has_point)
        return SPELLS_NO_NUMBER;
    while (fraction.size > 0 && fraction.data[fraction.size - 1] == '0')
        fraction.size--;
    if (fraction.size == 0 && whole.size > 0)
        return SPELLS_INTEGER;
    return significant_digits(whole, fraction) <= DBL_DECIMAL_DIG ? SPELLS_FLOAT : SPELLS_NO_NUMBER;
}

printable text_of_float(double value, bool is_single) {
    printable out;
    bool is_normal = fabs(value) >= (is_single ? FLT_MIN : DBL_MIN);
    /* %g drops trailing zeros, so these first digits give any shorter fraction too. */
    int digits = !is_normal || value == floor(value) ? 1 : is_single ? FLT_DIG : DBL_DIG;
    do
        snprintf(out.text, sizeof out.text, "%.*g", digits++, value);
    while (digits <= DBL_DECIMAL_DIG &&
           (is_single ? strtof(out.text, NULL) : strtod(out.text, NULL)) != value);
    return out;
}

uint64_t id_of_fraction(double value) {
    printable text = text_of_float(value, (float)value == value);
    return hash_bytes(text.text, strlen(text.text));
}
