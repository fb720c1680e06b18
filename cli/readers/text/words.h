/* The words of a line of libffm, libsvm or Vowpal Wabbit, which spaces and tabs separate. */
#pragma once

#include "base/span.h"

/* Removes the first word from the line, and returns it; nothing at the end. */
span take_word(span *line);

/* Removes the text up to the first `separator`, and that separator, and returns the text. Without
 * the separator it takes all, and leaves a `data` of NULL. */
span take_before(span *text, char separator);

static inline bool has_byte(span text, char byte) {
    return text.size > 0 && memchr(text.data, byte, text.size);
}

/* Digits, with any sign, point and exponent, that give a finite number. */
bool parse_decimal(span text, double *value);

span without_leading_zeros(span digits);

/* Whether the name is f0, f1 and so on. */
bool is_numbered_name(span name);

/* For sorting: shorter text comes first, so numbers are in order. */
static inline int span_order(span a, span b) {
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return a.size > 0 ? memcmp(a.data, b.data, a.size) : 0;
}
