#include "ops/journal/event_text.h"

#include "base/hash.h"
#include "base/json.h"
#include "model/settings/features.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static void rewind_rows(event_text *t) {
    t->row = 0;
    for (size_t i = 0; i < t->rows->feature_count; i++)
        t->cursors.items[i].start = 0;
}

/* Senders mostly keep the model's order, so the search goes on from the last column found. */
static bool find_column(const columns *rows, const char *name, size_t *at) {
    for (size_t tried = 0; tried < rows->feature_count; tried++) {
        if (span_is(rows->features[*at].name, name))
            return true;
        *at = (*at + 1) % rows->feature_count;
    }
    return false;
}

static void match_model(event_text *t) {
    size_t at = 0;
    t->absent.count = 0;
    for (size_t i = 0; i < t->model->features.count; i++) {
        const feature_settings *f = &t->model->features.items[i];
        if (!feature_has_column(f, true))
            continue;
        if (find_column(t->rows, f->name, &at))
            t->cursors.items[at].is_list |= feature_is_list(f);
        else
            t->absent.items[t->absent.count++] = f;
    }
}

bool event_text_begin(event_text *t, const columns *rows, span json, error *err) {
    if (!array_reserve(&t->cursors, rows->feature_count, err) ||
        !array_reserve(&t->absent, t->model->features.count, err))
        return false;
    t->rows = rows;
    t->json = json;
    for (size_t i = 0; i < rows->feature_count; i++)
        t->cursors.items[i].is_list = json.size > 0 && rows->features[i].length_count > 0;
    match_model(t);
    rewind_rows(t);
    return true;
}

void event_text_free(event_text *t) {
    free(t->cursors.items);
    free(t->absent.items);
}

/* A column that was no feature of the daemon's was never checked, and may have any shape. */
static size_t values_in_row(const column *c, uint32_t row, size_t start) {
    size_t place = c->shared ? 0 : row;
    size_t given = c->length_count == 0 ? 1 : place < c->length_count ? c->lengths[place] : 0;
    return size_min(given, c->count - start);
}

static void move_to(event_text *t, uint32_t row) {
    if (row < t->row)
        rewind_rows(t);
    for (; t->row < row; t->row++) {
        for (size_t i = 0; i < t->rows->feature_count; i++) {
            const column *c = &t->rows->features[i];
            size_t *start = &t->cursors.items[i].start;
            *start += c->shared ? 0 : values_in_row(c, t->row, *start);
        }
    }
}

static bool is_plain(span text) {
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned char)(text.data[i] - ' ') > '~' - ' ' || strchr("\"\\", text.data[i]))
            return false;
    return true;
}

/* False, with nothing written, for bytes that are not UTF-8. */
static bool write_string(span text, FILE *out) {
    if (is_plain(text)) {
        fprintf(out, "\"%.*s\"", (int)text.size, text.size > 0 ? text.data : "");
        return true;
    }
    json_t *string = json_stringn(text.data, text.size);
    bool is_text = string != NULL;
    if (is_text)
        json_dumpf(string, out, JSON_ENCODE_ANY);
    json_decref(string);
    return is_text;
}

/* A token does not keep its JSON type, but a number or a boolean still lies in the event's text,
 * with no quote before it. */
static bool is_literal(const event_text *t, token value) {
    uintptr_t place = (uintptr_t)value.data - (uintptr_t)t->json.data;
    return place > 0 && place < t->json.size && t->json.data[place - 1] != '"';
}

/* Events may have NaN and Infinity, which JSON lacks. Bytes that are no text can only be an id,
 * which is their hash. */
static void write_token(const event_text *t, token value, FILE *out) {
    span text = {value.data, value.size};
    if (text.size == 0 ||
        (value.origin != TOKEN_TEXT && !span_is_digits(span_after(text, text.size - 1))))
        fputs("null", out);
    else if (is_literal(t, value))
        fwrite(text.data, 1, text.size, out);
    else if (!write_string(text, out))
        fprintf(out, "%" PRIu64, hash_bytes(text.data, text.size));
}

/* As an id, a whole number needs every digit, and a fraction is the hash of its shortest text. */
static void write_number(float value, FILE *out) {
    char text[32] = "null";
    if (value == floorf(value) && fabsf(value) < 0x1p63f) {
        snprintf(text, sizeof text, "%.0f", value);
    } else if (isfinite(value)) {
        int digits = isnormal(value) ? FLT_DIG : 1;
        do
            snprintf(text, sizeof text, "%.*g", digits++, value);
        while ((float)strtod(text, NULL) != value);
    }
    fputs(text, out);
}

static void write_values(const event_text *t, size_t number, FILE *out) {
    const column *c = &t->rows->features[number];
    size_t start = t->cursors.items[number].start, count = values_in_row(c, t->row, start);
    bool is_list = t->cursors.items[number].is_list || count > 1;
    fputs(is_list ? "[" : count == 0 ? "null" : "", out);
    for (size_t i = start; i < start + count; i++) {
        fputs(i > start ? ", " : "", out);
        if (c->kind == VALUES_TOKENS)
            write_token(t, c->tokens[i], out);
        else if (c->kind == VALUES_IDS)
            fprintf(out, "%" PRId64, c->ids[i]);
        else
            write_number(c->numbers[i], out);
    }
    fputs(is_list ? "]" : "", out);
}

static void write_key(span name, bool is_first, FILE *out) {
    fputs(is_first ? "" : ", ", out);
    if (!write_string(name, out))
        write_string(span_of(span_printable(name).text), out);
    fputs(": ", out);
}

/* `clickd train` refuses data in which no row has a feature, or the weight, that a model names. */
void event_text_write(event_text *t, uint32_t row, bool clicked, float weight, FILE *out) {
    move_to(t, row);
    fprintf(out, "{\"label\": %d, \"weight\": ", clicked);
    write_number(weight, out);
    fputs(", \"features\": {", out);
    for (size_t i = 0; i < t->rows->feature_count; i++) {
        write_key(t->rows->features[i].name, i == 0, out);
        write_values(t, i, out);
    }
    for (size_t i = 0; i < t->absent.count; i++) {
        write_key(span_of(t->absent.items[i]->name), i + t->rows->feature_count == 0, out);
        fputs(feature_is_list(t->absent.items[i]) ? "[]" : "null", out);
    }
    fprintf(out, "}, \"weight_is_final\": true, \"until\": \"%s\"}\n", t->until.text);
}
