/* A borrowed run of bytes, with no terminator. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} span;

static inline span span_of(const char *text) {
    return (span){text, strlen(text)};
}

static inline bool span_equal(span a, span b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool span_is(span s, const char *text) {
    return span_equal(s, span_of(text));
}

static inline bool span_starts_with(span s, span start) {
    return s.size >= start.size && span_equal((span){s.data, start.size}, start);
}

/* Without its first `size` bytes, which it must have. */
static inline span span_after(span s, size_t size) {
    assert(size <= s.size);
    return (span){s.data + size, s.size - size};
}

/* Copies its first `size` bytes out, and moves past them. False if it has fewer. */
static inline bool span_take(span *s, void *out, size_t size) {
    if (s->size < size)
        return false;
    memcpy(out, s->data, size);
    *s = span_after(*s, size);
    return true;
}

/* Whether each of its bytes is one of `characters`. */
bool span_has_only(span s, const char *characters);

static inline bool span_is_digits(span s) {
    return s.size > 0 && span_has_only(s, "0123456789");
}

/* Compares without regard to ASCII case. */
bool span_is_any_case(span s, const char *text);

/* Without leading and trailing spaces and tabs. */
span span_trim(span s);

span without_byte_order_mark(span text);

/* What a file of one line says: without a byte order mark, and white space at either end. */
span span_unwrap(span text);

/* How many single-byte edits turn one into the other, to suggest a name for a misspelt one. */
size_t span_distance(span a, span b);

typedef struct {
    char text[208];
} printable;

/* The start of a user's bytes, fit for a message: all but printable ASCII is escaped. Use it as
 * an argument, `span_printable(s).text`; the text lives until the end of that statement. */
printable span_printable(span s);
