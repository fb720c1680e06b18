/* What the scanner shares with its file for strings. */
#pragma once

#include "model/features/json_scanner.h"

/* After the opening quote. */
bool json_scan_rest_of_string(json_scanner *s, span *content, error *err);

static inline int byte_at(const json_scanner *s, size_t at) {
    return at < s->text.size ? (unsigned char)s->text.data[at] : JSON_SCAN_END;
}

/* Unlike json_scan_take, passes over no white space. */
static inline bool take_word(json_scanner *s, const char *word) {
    size_t size = strlen(word);
    bool found = s->text.size - s->at >= size && memcmp(s->text.data + s->at, word, size) == 0;
    s->at += found ? size : 0;
    return found;
}
