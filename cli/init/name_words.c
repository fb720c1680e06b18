#include "cli/init/clues.h"

#include <ctype.h>
#include <stdint.h>
#include <strings.h>

size_t place_among(span word, const char *words) {
    for (const char *at = words + 1; *at; at = strchr(at, ' ') + 1) {
        size_t size = strcspn(at, " ");
        if (size > 0 && size == word.size && strncasecmp(at, word.data, size) == 0)
            return (size_t)(at - words);
    }
    return SIZE_MAX;
}

bool is_among(span word, const char *words) {
    return place_among(word, words) != SIZE_MAX;
}

static bool is_letter(char c) {
    return isalpha((unsigned char)c) || c & 0x80;
}

span take_name_word(span *name) {
    while (name->size > 0 && !is_letter(name->data[0]))
        *name = span_after(*name, 1);
    span word = {name->data, name->size > 0};
    while (word.size < name->size && is_letter(word.data[word.size]) &&
           !(isupper((unsigned char)word.data[word.size]) &&
             islower((unsigned char)word.data[word.size - 1])))
        word.size++;
    *name = span_after(*name, word.size);
    return word;
}

bool has_word(span name, const char *words) {
    for (span word; (word = take_name_word(&name)).size > 0;)
        if (is_among(word, words))
            return true;
    return false;
}

bool has_only_words(span name, const char *words) {
    for (span word; (word = take_name_word(&name)).size > 0;)
        if (!is_among(word, words))
            return false;
    return true;
}
