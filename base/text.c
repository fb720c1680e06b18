#include "base/text.h"

#include <stdio.h>

/* Refuses overlong forms, surrogates, and what lies beyond Unicode. */
size_t text_decode(span text, uint32_t *code) {
    assert(text.size > 0);
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)text.data;
    *code = at[0];
    if (at[0] < 0x80)
        return 1;
    size_t size = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    if (at[0] < 0xc0 || at[0] >= 0xf8 || size > text.size)
        return 0;
    *code &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3fU);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= least[size] && *code <= 0x10ffff && !is_surrogate ? size : 0;
}

size_t text_character_size(span text) {
    uint32_t code;
    return text.size > 0 ? text_decode(text, &code) : 0;
}

size_t text_encode(uint32_t code, char *out) {
    assert(code <= 0x10ffff);
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(leads[size] | code);
    return size;
}

bool text_steers(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

shown_character text_show_next(span *text) {
    shown_character out = {""};
    uint32_t code;
    size_t size = text_decode(*text, &code);
    if (size > 0 && !text_steers(code)) {
        span_take(text, out.text, size);
        return out;
    }
    size += size == 0;
    for (size_t i = 0; i < size; i++)
        snprintf(out.text + 4 * i, 5, "\\x%02x", (unsigned char)text->data[i]);
    *text = span_after(*text, size);
    return out;
}

printable text_shown(span text) {
    printable out = {""};
    char *at = out.text, *end = out.text + sizeof out.text - sizeof "...";
    while (text.size > 0) {
        shown_character next = text_show_next(&text);
        if (strlen(next.text) > (size_t)(end - at)) {
            memcpy(at, "...", sizeof "...");
            break;
        }
        at = stpcpy(at, next.text);
    }
    return out;
}
