#include "cli/journal/event_text.h"

#include "base/hash.h"
#include "base/json/json.h"

#include <assert.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>

static void rewind_examples(event_text *t) {
    t->example = 0;
    for (size_t i = 0; i < t->members.list.count; i++)
        t->members.list.items[i].start = 0;
}

bool event_text_begin(event_text *t, const columns *event, span json, error *err) {
    t->json = json;
    t->example = 0;
    return event_members_find(&t->members, event, json.size > 0, err);
}

void event_text_free(event_text *t) {
    event_members_free(&t->members);
}

/* A column that was no feature of the daemon's was never checked, and may have any shape. */
static size_t count_values(const column *c, uint32_t example, size_t start) {
    assert(start <= c->count);
    size_t place = c->shared ? 0 : example;
    size_t given = c->length_count == 0 ? 1 : place < c->length_count ? c->lengths[place] : 0;
    return size_min(given, c->count - start);
}

static void move_to(event_text *t, uint32_t example) {
    if (example < t->example)
        rewind_examples(t);
    for (; t->example < example; t->example++) {
        for (size_t i = 0; i < t->members.list.count; i++) {
            event_member *m = &t->members.list.items[i];
            m->start += m->values.shared ? 0 : count_values(&m->values, t->example, m->start);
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
    span text = token_text(value);
    if (text.size == 0 ||
        (value.origin != TOKEN_TEXT && !span_is_digits(span_after(text, text.size - 1))))
        fputs("null", out);
    else if (is_literal(t, value))
        fwrite(text.data, 1, text.size, out);
    else if (!write_string(text, out))
        fprintf(out, "%" PRIu64, hash_bytes(text.data, text.size));
}

/* As an id, a whole number needs every digit, and a fraction is the hash of its shortest text.
 * Readers of JSON parse a double first, so the text must survive that detour. */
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

static void write_value(const event_text *t, const column *c, size_t index, FILE *out) {
    assert(index < c->count);
    if (c->kind == VALUES_TOKENS)
        write_token(t, c->tokens[index], out);
    else if (c->kind == VALUES_IDS)
        fprintf(out, "%" PRId64, c->ids[index]);
    else
        write_number(c->numbers[index], out);
}

/* A key is text, and the text of a number is the same id as the number. */
static void write_id_as_key(const event_text *t, const column *c, size_t index, FILE *out) {
    span text = c->kind == VALUES_TOKENS ? token_text(c->tokens[index]) : (span){0};
    if (c->kind == VALUES_TOKENS && write_string(text, out))
        return;
    fputc('"', out);
    if (c->kind != VALUES_NUMBERS || isfinite(c->numbers[index]))
        write_value(t, c, index, out);
    fputc('"', out);
}

static bool has_weights(const column *c, size_t start, size_t count) {
    for (size_t i = start; c->id_weights && i < start + count; i++)
        if (c->id_weights[i] != 1.0f)
            return true;
    return false;
}

static void write_weighted_ids(const event_text *t, const column *c, size_t start, size_t count,
                               FILE *out) {
    for (size_t i = start; i < start + count; i++) {
        fputs(i > start ? ", " : "{", out);
        write_id_as_key(t, c, i, out);
        fputs(": ", out);
        write_number(c->id_weights[i], out);
    }
    fputs("}", out);
}

static void write_values(const event_text *t, const event_member *m, FILE *out) {
    size_t count = count_values(&m->values, t->example, m->start);
    bool is_list = m->is_list || count > 1;
    if (has_weights(&m->values, m->start, count)) {
        write_weighted_ids(t, &m->values, m->start, count, out);
        return;
    }
    fputs(is_list ? "[" : count == 0 ? "null" : "", out);
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? ", " : "", out);
        write_value(t, &m->values, m->start + i, out);
    }
    fputs(is_list ? "]" : "", out);
}

static void write_key(span name, bool is_first, FILE *out) {
    fputs(is_first ? "" : ", ", out);
    if (!write_string(name, out))
        write_string(span_of(span_printable(name).text), out);
    fputs(": ", out);
}

void event_text_write(event_text *t, exported_example e, FILE *out) {
    move_to(t, e.index);
    fprintf(out, "{\"label\": %d, \"weight\": ", e.clicked);
    write_number(e.weight, out);
    fputs(", \"features\": {", out);
    for (size_t i = 0; i < t->members.list.count; i++) {
        write_key(t->members.list.items[i].name, i == 0, out);
        write_values(t, &t->members.list.items[i], out);
    }
    fprintf(out, "}, \"weight_is_final\": true, \"time\": \"%s\", \"until\": \"%s\"", t->time.text,
            t->until.text);
    fprintf(out, ", \"journal_place\": \"%016" PRIx64 ":%" PRIu64 "\"}\n", t->journal, e.place);
}
