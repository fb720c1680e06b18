#include "cli/readers/text/words.h"

#include "model/features/id_text.h"

#include <math.h>

span take_word(span *line) {
    *line = span_trim(*line);
    span word = {line->data, 0};
    while (word.size < line->size && word.data[word.size] != ' ' && word.data[word.size] != '\t')
        word.size++;
    *line = span_after(*line, word.size);
    return word;
}

span take_before(span *text, char separator) {
    const char *stop = text->size > 0 ? memchr(text->data, separator, text->size) : NULL;
    span before = {text->data, stop ? (size_t)(stop - text->data) : text->size};
    *text = stop ? span_after(*text, before.size + 1) : (span){0};
    return before;
}

/* Most values in sparse text are 1, so that is not parsed. */
bool parse_decimal(span text, double *value) {
    *value = 1;
    return span_is(text, "1") ||
           (span_has_only(text, "0123456789.+-eE") && parse_real(text, value) && isfinite(*value));
}

span without_leading_zeros(span digits) {
    while (digits.size > 1 && digits.data[0] == '0')
        digits = span_after(digits, 1);
    return digits;
}

bool is_numbered_name(span name) {
    return name.size > 1 && (name.data[0] | 0x20) == 'f' &&
           (name.size == 2 || name.data[1] != '0') && span_is_digits(span_after(name, 1));
}
