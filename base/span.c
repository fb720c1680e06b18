#include "base/span.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

enum { PRINTABLE_BYTES = 48, LONGEST_NAME = 64 };

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

bool span_has_only(span s, const char *characters) {
    for (size_t i = 0; i < s.size; i++)
        if (s.data[i] == 0 || !strchr(characters, s.data[i]))
            return false;
    return true;
}

bool span_is_any_case(span s, const char *text) {
    return s.size == strlen(text) && (s.size == 0 || strncasecmp(s.data, text, s.size) == 0);
}

span span_trim(span s) {
    while (s.size > 0 && is_blank(s.data[0]))
        s = (span){s.data + 1, s.size - 1};
    while (s.size > 0 && is_blank(s.data[s.size - 1]))
        s.size--;
    return s;
}

span without_byte_order_mark(span text) {
    span mark = span_of("\xef\xbb\xbf");
    return span_starts_with(text, mark) ? span_after(text, mark.size) : text;
}

span span_unwrap(span text) {
    text = without_byte_order_mark(text);
    while (text.size > 0 && isspace((unsigned char)text.data[0]))
        text = span_after(text, 1);
    while (text.size > 0 && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    return text;
}

size_t span_distance(span a, span b) {
    if (b.size > LONGEST_NAME)
        return span_equal(a, b) ? 0 : size_max(a.size, b.size);
    size_t costs[LONGEST_NAME + 1];
    for (size_t j = 0; j <= b.size; j++)
        costs[j] = j;
    for (size_t i = 0; i < a.size; i++) {
        size_t diagonal = costs[0]++;
        for (size_t j = 0; j < b.size; j++) {
            size_t replaced = diagonal + (a.data[i] != b.data[j]);
            diagonal = costs[j + 1];
            costs[j + 1] = size_min(replaced, size_min(costs[j], diagonal) + 1);
        }
    }
    return costs[b.size];
}

printable span_printable(span s) {
    printable out = {""};
    size_t used = 0;
    for (size_t i = 0; i < s.size && i < PRINTABLE_BYTES; i++) {
        unsigned char c = (unsigned char)s.data[i];
        if (c >= ' ' && c <= '~')
            out.text[used++] = (char)c;
        else
            used += (size_t)snprintf(out.text + used, sizeof out.text - used, "\\x%02x", c);
    }
    if (s.size > PRINTABLE_BYTES)
        memcpy(out.text + used, "...", 4);
    return out;
}
