#include "model/features/values.h"

#include "base/hash.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_NUMBER = 400 };

#define LARGEST_EXACT_FLOAT 0x1p53

static span text_of(const token *t) {
    return (span){t->data, t->size};
}

/* A plain decimal integer that fits int64 or uint64: no leading zero, and perhaps ".0" after it. */
static bool parse_integer(span text, uint64_t *magnitude, bool *negative) {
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

/* NaN and infinity parse. Hexadecimal, which strtod would take, does not. */
static bool parse_real(span text, double *value) {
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

/* A fraction is an id like any other text. */
static bool id_of_float(double value, span text, uint64_t *id, bool *present, error *err) {
    *present = !isnan(value);
    if (fabs(value) > LARGEST_EXACT_FLOAT)
        return fail(err, ERROR_INVALID,
                    "the id %s came as a float above 2^53, so its last digits are lost; send it "
                    "as an integer or as text",
                    span_printable(text).text);
    *id = value == floor(value) ? (uint64_t)(int64_t)value : id_of_text(text);
    return true;
}

/* The shortest text that reads back as the same value, which is how a file would hold it. */
static printable text_of_float(double value, bool is_single) {
    printable out;
    int digits = 0;
    do
        snprintf(out.text, sizeof out.text, "%.*g", ++digits, value);
    while (digits < 17 && (is_single ? strtof(out.text, NULL) : strtod(out.text, NULL)) != value);
    return out;
}

static bool id_of_number(double value, bool is_single, uint64_t *id, bool *present, error *err) {
    if (isnan(value) || (value == floor(value) && fabs(value) <= LARGEST_EXACT_FLOAT))
        return id_of_float(value, span_of(""), id, present, err);
    printable text = text_of_float(value, is_single);
    return id_of_float(value, span_of(text.text), id, present, err);
}

bool value_as_id(const column *c, size_t index, uint64_t *id, bool *present, error *err) {
    if (c->kind == VALUES_NUMBERS)
        return id_of_number(c->numbers[index], true, id, present, err);
    if (c->kind == VALUES_DOUBLES)
        return id_of_number(c->doubles[index], false, id, present, err);
    if (c->kind == VALUES_IDS) {
        *id = (uint64_t)c->ids[index];
        *present = true;
        return true;
    }
    const token *t = &c->tokens[index];
    double value;
    if (t->origin != TOKEN_TEXT && parse_real(text_of(t), &value))
        return id_of_float(value, text_of(t), id, present, err);
    *present = t->size > 0;
    *id = *present ? id_of_text(text_of(t)) : 0;
    return true;
}

static bool number_of_text(span text, double *value, error *err) {
    uint64_t magnitude;
    bool negative;
    text = span_trim(text);
    if (text.size == 0)
        *value = NAN;
    else if (parse_integer(text, &magnitude, &negative))
        *value = negative ? -(double)magnitude : (double)magnitude;
    else if (span_is_any_case(text, "true") || span_is_any_case(text, "false"))
        *value = text.size == 4;
    else if (!parse_real(text, value))
        return fail(err, ERROR_INVALID, "\"%s\" is not a number", span_printable(text).text);
    return true;
}

/* Most numbers in a click log are counts, and a float holds up to seven digits exactly. */
static bool parse_short_count(const token *t, float *number) {
    uint32_t count = 0, others = t->size == 0 || t->size > 7;
    for (uint32_t i = 0; !others && i < t->size; i++) {
        uint32_t digit = (unsigned char)t->data[i] - (uint32_t)'0';
        others = digit > 9;
        count = 10 * count + digit;
    }
    *number = (float)count;
    return !others;
}

static double binary_number(const column *c, size_t index) {
    if (c->kind == VALUES_IDS)
        return c->is_unsigned ? (double)(uint64_t)c->ids[index] : (double)c->ids[index];
    return c->kind == VALUES_NUMBERS ? c->numbers[index] : c->doubles[index];
}

bool value_as_number(const column *c, size_t index, float *number, error *err) {
    double value;
    if (c->kind == VALUES_TOKENS && parse_short_count(&c->tokens[index], number))
        return true;
    if (c->kind != VALUES_TOKENS)
        value = binary_number(c, index);
    else if (!number_of_text(text_of(&c->tokens[index]), &value, err))
        return false;
    /* Adding 0 turns -0 into 0, so that the two cannot give different bits. */
    *number = (float)value + 0.0f;
    return !isinf(*number) || fail(err, ERROR_INVALID, "%g is not finite as a 32-bit float", value);
}

bool value_as_label(const column *c, size_t index, float *label, error *err) {
    float value = 0;
    bool is_number = value_as_number(c, index, &value, err);
    if (is_number && isnan(value))
        return fail(err, ERROR_INVALID, "the label is missing");
    if (is_number && (value == 1 || value == 0 || value == -1)) {
        *label = value == 1 ? 1.0f : 0.0f;
        return true;
    }
    printable shown = c->kind == VALUES_TOKENS ? span_printable(text_of(&c->tokens[index]))
                                               : text_of_float(value, true);
    return fail(err, ERROR_INVALID, "\"%s\" is not a label; use 0 or 1", shown.text);
}
