#include "model/features/values.h"

#include "base/formula.h"
#include "base/memory.h"
#include "model/features/id_text.h"

#include <assert.h>
#include <math.h>

static const char *const missing_words[] = {"\\N",  "NULL", "null", "None", "NA",   "N/A", "n/a",
                                            "#N/A", "<NA>", "nan",  "NaN",  "-nan", "NaT"};

/* The words for 1 are at the odd places. Each has its hash, since a client may send either. */
static const struct {
    const char *text;
    uint64_t id;
} booleans[] = {
    {"false", 0x43e71bbe0316e682}, {"true", 0x40bbd512750b7629},  {"False", 0xb360509dad716399},
    {"True", 0x5a10ddd172b77dc9},  {"FALSE", 0xa098f0488294c1b0}, {"TRUE", 0x1cdef5c0b639748e},
    {"f", 0x33c155909ff3ba9a},     {"t", 0x76033e85f0acf92d},
};

const value_rules verbatim_values = {.verbatim = true};

bool is_missing_word(span text) {
    for (size_t i = 0; i < COUNT_OF(missing_words); i++)
        if (span_is(text, missing_words[i]))
            return true;
    return false;
}

static bool is_listed_as_missing(const value_rules *r, uint64_t bits) {
    for (uint32_t i = 0; i < r->missing_count; i++)
        if (r->missing[i] == bits)
            return true;
    return false;
}

/* 2^24 itself is what 2^24 + 1 rounds to. */
static bool check_unrounded(const value_rules *r, double value, bool is_single, span text,
                            error *err) {
    bool is_short = is_single && !r->takes_rounded_floats;
    double size = fabs(value), limit = is_short ? 0x1p24 : 0x1p53;
    if (size < limit || (size == limit && r->takes_rounded_floats))
        return true;
    printable shown = text.size > 0 ? span_printable(text) : text_of_float(value, is_single);
    return fail(err, ERROR_INVALID,
                "the id %s came as a %s, so its last digits are lost; send it as an integer or as "
                "text",
                shown.text, is_short ? "32-bit float above 2^24" : "float above 2^53");
}

/* `text` is the float as it was written; empty if it came in binary. */
static bool id_of_float(const value_rules *r, double value, bool is_single, span text, uint64_t *id,
                        bool *present, error *err) {
    *present = !isnan(value);
    *id = 0;
    if (!*present)
        return true;
    if (!check_unrounded(r, value, is_single, text, err))
        return false;
    if (value == floor(value))
        *id = (uint64_t)(int64_t)value;
    else if (!r->verbatim)
        *id = id_of_fraction(value);
    else
        *id = id_of_text(text.size > 0 ? text : span_of(text_of_float(value, is_single).text));
    return true;
}

/* A fraction with more digits than a float keeps is read as text, even from a JSON number. */
static bool is_long_fraction(span text, double value) {
    span digits;
    return isfinite(value) && value != floor(value) && span_has_only(text, "-.0123456789") &&
           spelling_of(text, &digits) == SPELLS_NO_NUMBER;
}

static bool id_of_token(const value_rules *r, token t, uint64_t *id, bool *present, error *err) {
    span text = token_text(t), digits;
    double value;
    *present = t.size > 0;
    *id = 0;
    if (t.origin != TOKEN_TEXT && parse_real(text, &value) && !is_long_fraction(text, value))
        return id_of_float(r, value, t.origin == TOKEN_SINGLE, text, id, present, err);
    if (!*present || id_of_plain_text(text, id) || r->verbatim)
        return true;
    if (span_trim(text).size < text.size)
        return id_of_token(r, token_of(span_trim(text)), id, present, err);
    spelling kind = spelling_of(text, &digits);
    if (kind == SPELLS_ROUNDED)
        return fail(err, ERROR_INVALID,
                    "the id %s was written from a float, so its last digits are lost; write it as "
                    "an integer",
                    span_printable(text).text);
    if (kind == SPELLS_INTEGER)
        *id = id_of_text(digits);
    else if (kind == SPELLS_FLOAT && parse_real(text, &value))
        return id_of_float(r, value, false, text, id, present, err);
    return true;
}

static bool bits_of_value(const value_rules *r, const column *c, size_t index, uint64_t *id,
                          bool *present, error *err) {
    if (c->kind == VALUES_TOKENS)
        return id_of_token(r, c->tokens[index], id, present, err);
    if (c->kind == VALUES_NUMBERS)
        return id_of_float(r, c->numbers[index], true, span_of(""), id, present, err);
    if (c->kind == VALUES_DOUBLES)
        return id_of_float(r, c->doubles[index], false, span_of(""), id, present, err);
    *id = (uint64_t)c->ids[index];
    *present = true;
    return true;
}

static uint64_t merged_with_booleans(const value_rules *r, uint64_t id) {
    for (size_t i = 0; !r->verbatim && i < COUNT_OF(booleans); i++)
        if (booleans[i].id == id)
            return i % 2;
    return id;
}

bool value_as_id(const value_rules *r, const column *c, size_t index, uint64_t *id, bool *present,
                 error *err) {
    assert(index < c->count);
    if (!bits_of_value(r, c, index, id, present, err))
        return false;
    if (*present && id_may_be_special(r, *id)) {
        *id = merged_with_booleans(r, *id);
        *present = !is_listed_as_missing(r, *id);
    }
    return true;
}

static bool parse_word(span text, double *value) {
    for (size_t i = 0; i < COUNT_OF(booleans); i++) {
        *value = (double)(i % 2);
        if (span_is_any_case(text, booleans[i].text))
            return true;
    }
    *value = NAN;
    return is_missing_word(text);
}

static bool number_of_text(span text, double *value, error *err) {
    uint64_t magnitude;
    bool negative;
    text = span_trim(text);
    if (text.size == 0)
        *value = NAN;
    else if (parse_integer(text, &magnitude, &negative))
        *value = negative ? -(double)magnitude : (double)magnitude;
    else if (!parse_real(text, value) && !parse_word(text, value))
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
    assert(index < c->count);
    double value;
    if (c->kind == VALUES_TOKENS && parse_short_count(&c->tokens[index], number))
        return true;
    if (c->kind != VALUES_TOKENS)
        value = binary_number(c, index);
    else if (!number_of_text(token_text(c->tokens[index]), &value, err))
        return false;
    /* Adding 0 turns -0 into 0, so that the two cannot give different bits. */
    *number = (float)value + 0.0f;
    return !isinf(*number) || fail(err, ERROR_INVALID, "%g is not finite as a 32-bit float", value);
}

bool value_as_feature_number(const value_rules *r, const column *c, size_t index, float *number,
                             error *err) {
    bool is_number = value_as_number(c, index, number, err);
    if (r->missing_count == 0 || (!is_number && c->kind != VALUES_TOKENS))
        return is_number;
    if (!is_listed_as_missing(r, is_number ? bits_of_float(*number)
                                           : id_of_text(span_trim(token_text(c->tokens[index])))))
        return is_number;
    *number = NAN;
    return true;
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
    printable shown = c->kind == VALUES_TOKENS ? span_printable(token_text(c->tokens[index]))
                                               : text_of_float(value, true);
    return fail(err, ERROR_INVALID, "\"%s\" is not a label; use 0 or 1", shown.text);
}

bool value_as_id_weight(const column *c, size_t index, float *weight, error *err) {
    if (!value_as_number(c, index, weight, err))
        return fail_at(err, "an id's weight");
    *weight = isnan(*weight) ? 1.0f : *weight;
    return true;
}

static void note_special(value_rules *r, uint64_t id) {
    r->special[id % SPECIAL_FILTER_BITS / 64] |= (uint64_t)1 << id % 64;
}

static bool add_missing(value_rules *r, const feature_settings *f, span text, error *err) {
    assert(r->missing_count < MOST_MISSING_VALUES);
    token word = token_of(text);
    column alone = column_of_token(&word);
    uint64_t bits = id_of_text(text);
    bool present;
    float number;
    if (f->type != FEATURE_NUMBER && !value_as_id(r, &alone, 0, &bits, &present, err))
        return false;
    if (f->type == FEATURE_NUMBER && value_as_number(&alone, 0, &number, err))
        bits = bits_of_float(number);
    r->missing[r->missing_count++] = bits;
    note_special(r, bits);
    return true;
}

bool value_rules_init(value_rules *r, const data_settings *data, const feature_settings *f,
                      error *err) {
    static_assert(COUNT_OF(missing_words) <= MOST_MISSING_VALUES, "the default list fits");
    bool is_first = data->value_rules == FIRST_VALUE_RULES;
    *r = (value_rules){.verbatim = feature_reads_verbatim(data, f),
                       .takes_rounded_floats = is_first};
    for (size_t i = 0; !r->verbatim && i < COUNT_OF(booleans); i++)
        note_special(r, booleans[i].id);
    name_list words = f->missing;
    if (!words.items && !is_first && f->type != FEATURE_NUMBER)
        words = (name_list){(const char **)missing_words, COUNT_OF(missing_words)};
    for (size_t i = 0; words.items && i < words.count; i++)
        if (!add_missing(r, f, span_of(words.items[i]), err)) {
            err->kind = ERROR_USAGE;
            return fail_at(err, "feature %s: missing", f->name);
        }
    return true;
}
