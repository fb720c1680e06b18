#include "base/config/scalar.h"

#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *suffix;
    double factor;
} unit;

/* A kind of number. Messages and JSON use the first of its units that divides a value. */
typedef struct {
    const char *description;
    unit units[20];
} quantity;

static const quantity quantities[] = {
    [FIELD_COUNT] = {"a whole number", {{"", 1}}},
    [FIELD_REAL] = {"a number", {{"", 1}}},
    [FIELD_SIZE] = {"a size such as 512MiB",
                    {{"TiB", 0x1p40},
                     {"GiB", 0x1p30},
                     {"MiB", 0x1p20},
                     {"KiB", 0x1p10},
                     {"B", 1},
                     {"TB", 1e12},
                     {"GB", 1e9},
                     {"MB", 1e6},
                     {"KB", 1e3},
                     {"Ti", 0x1p40},
                     {"Gi", 0x1p30},
                     {"Mi", 0x1p20},
                     {"Ki", 0x1p10},
                     {"T", 1e12},
                     {"G", 1e9},
                     {"M", 1e6},
                     {"K", 1e3},
                     {"", 1}}},
    [FIELD_DURATION] = {"a duration such as 500ms, 10s, 5m, 2h or 1d",
                        {{"d", 864e5}, {"h", 36e5}, {"m", 6e4}, {"s", 1e3}, {"ms", 1}}},
};

static printable format_quantity(field_kind kind, double value) {
    const unit *u = quantities[kind].units;
    while (u->factor > 1 && fmod(value, u->factor) != 0)
        u++;
    printable out;
    snprintf(out.text, sizeof out.text, "%.15g%s", value / u->factor, u->suffix);
    return out;
}

static double read_quantity(field_kind kind, const char *text) {
    char *end;
    double value = strtod(text, &end);
    if (end == text || (kind == FIELD_COUNT && value != floor(value)))
        return NAN;
    for (const unit *u = quantities[kind].units; u->suffix; u++)
        if (span_is_any_case(span_trim(span_of(end)), u->suffix))
            return value * u->factor;
    return NAN;
}

static bool read_number(const field *f, const char *text, double *value, error *err) {
    *value = 0;
    if (f->zero_word && strcmp(text, f->zero_word) == 0)
        return true;
    *value = read_quantity(f->kind, text);
    if (isnan(*value))
        return fail(err, ERROR_USAGE, "\"%s\" is not %s%s%s", span_printable(span_of(text)).text,
                    quantities[f->kind].description, f->zero_word ? ", or " : "",
                    f->zero_word ? f->zero_word : "");
    if (f->min == f->max && *value != f->min)
        return fail(err, ERROR_USAGE, "only %g is supported", f->min);
    if (*value < f->min || *value > f->max)
        return fail(err, ERROR_USAGE, "%s is out of range; use %s to %s", text,
                    format_quantity(f->kind, f->min).text, format_quantity(f->kind, f->max).text);
    return true;
}

static bool parse_number(const field *f, const char *text, void *out, error *err) {
    double value;
    if (!read_number(f, text, &value, err))
        return false;
    if (f->kind == FIELD_REAL)
        *(double *)out =
            strtod(format_quantity(FIELD_REAL, value).text, NULL); /* as it is stored */
    else if (f->kind == FIELD_COUNT)
        *(uint32_t *)out = (uint32_t)value;
    else
        *(uint64_t *)out = (uint64_t)llround(value);
    return true;
}

static bool parse_choice(const field *f, const char *text, unsigned *out, error *err) {
    char known[256] = "";
    for (unsigned i = 0; f->choices[i]; i++) {
        if (strcmp(text, f->choices[i]) == 0) {
            *out = i;
            return true;
        }
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", f->choices[i]);
    }
    return fail(err, ERROR_USAGE, "\"%s\" is not one of: %s", span_printable(span_of(text)).text,
                known);
}

static bool parse_switch(const char *text, bool *out, error *err) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *out = i % 2 == 1;
        if (span_is_any_case(span_of(text), words[i]))
            return true;
    }
    return fail(err, ERROR_USAGE, "\"%s\" is not true or false",
                span_printable(span_of(text)).text);
}

bool scalar_parse(const field *f, const char *text, void *out, arena *memory, error *err) {
    if (f->kind == FIELD_CHOICE)
        return parse_choice(f, text, out, err);
    if (f->kind == FIELD_SWITCH)
        return parse_switch(text, out, err);
    if (f->kind != FIELD_TEXT)
        return parse_number(f, text, out, err);
    if (text[0] == '\0')
        return fail(err, ERROR_USAGE, "must not be empty");
    const char *copy = *(const char **)out = arena_copy(memory, span_of(text), err);
    return copy != NULL;
}

void scalar_set_absent(const field *f, void *out) {
    if (f->kind == FIELD_REAL)
        *(double *)out = NAN;
}

json_t *scalar_to_json(const field *f, const void *value) {
    if (f->kind == FIELD_TEXT)
        return *(const char *const *)value ? json_string(*(const char *const *)value) : json_null();
    if (f->kind == FIELD_CHOICE)
        return json_string(f->choices[*(const unsigned *)value]);
    if (f->kind == FIELD_SWITCH)
        return json_boolean(*(const bool *)value);
    if (f->kind == FIELD_REAL)
        return json_figure(*(const double *)value);
    uint64_t number = f->kind == FIELD_COUNT ? *(const uint32_t *)value : *(const uint64_t *)value;
    if (number == 0 && f->zero_word)
        return json_string(f->zero_word);
    if (number == 0 && f->min > 0)
        return json_null();
    if (f->kind == FIELD_COUNT)
        return json_integer((json_int_t)number);
    return json_string(format_quantity(f->kind, (double)number).text);
}
