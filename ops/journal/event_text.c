#include "ops/journal/event_text.h"

#include "base/hash.h"
#include "base/json.h"

#include <inttypes.h>
#include <math.h>

static void rewind_rows(event_text *t) {
    t->row = 0;
    memset(t->starts.items, 0, t->rows->feature_count * sizeof(size_t));
}

bool event_text_begin(event_text *t, const columns *rows, error *err) {
    if (!array_reserve(&t->starts, rows->feature_count, err))
        return false;
    t->rows = rows;
    rewind_rows(t);
    return true;
}

void event_text_free(event_text *t) {
    free(t->starts.items);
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
            t->starts.items[i] += c->shared ? 0 : values_in_row(c, t->row, t->starts.items[i]);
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

/* Bytes that are no text can only be an id, which is their hash. */
static void write_token(token value, FILE *out) {
    if (value.is_float)
        fwrite(value.data, 1, value.size, out);
    else if (!write_string((span){value.data, value.size}, out))
        fprintf(out, "%" PRIu64, hash_bytes(value.data, value.size));
}

/* A whole number may be an id, and then needs every digit. */
static void write_number(float value, FILE *out) {
    if (!isfinite(value))
        fputs("null", out);
    else
        fprintf(out, value == floorf(value) && fabsf(value) < 0x1p63f ? "%.0f" : "%.9g", value);
}

static void write_values(const column *c, size_t start, size_t count, FILE *out) {
    fputs(count == 0 ? "null" : count > 1 ? "[" : "", out);
    for (size_t i = start; i < start + count; i++) {
        fputs(i > start ? ", " : "", out);
        if (c->kind == VALUES_TOKENS)
            write_token(c->tokens[i], out);
        else if (c->kind == VALUES_IDS)
            fprintf(out, "%" PRId64, c->ids[i]);
        else
            write_number(c->numbers[i], out);
    }
    fputs(count > 1 ? "]" : "", out);
}

void event_text_write(event_text *t, uint32_t row, bool clicked, float weight, FILE *out) {
    move_to(t, row);
    fprintf(out, "{\"label\": %d, ", clicked);
    if (weight != 1)
        fprintf(out, "\"weight\": %.9g, ", weight);
    fputs("\"features\": {", out);
    for (size_t i = 0; i < t->rows->feature_count; i++) {
        const column *c = &t->rows->features[i];
        fputs(i > 0 ? ", " : "", out);
        if (!write_string(c->name, out))
            write_string(span_of(span_printable(c->name).text), out);
        fputs(": ", out);
        write_values(c, t->starts.items[i], values_in_row(c, row, t->starts.items[i]), out);
    }
    fputs("}}\n", out);
}
