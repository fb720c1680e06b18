#include "cli/readers/formats/libffm_line.h"

#include "cli/readers/text/record.h"
#include "cli/readers/text/words.h"

enum { LINES_JUDGED = 16, LONGEST_FIELD = 9 };

span libffm_take_label(span *line) {
    span rest = *line, word = take_word(&rest);
    if (memchr(word.data, ':', word.size))
        return (span){word.data, 0};
    *line = rest;
    return word;
}

bool libffm_parse_entry(span word, libffm_entry *entry) {
    span field = without_leading_zeros(take_before(&word, ':'));
    entry->index = without_leading_zeros(take_before(&word, ':'));
    entry->value_text = word;
    if (!span_is_digits(field) || field.size > LONGEST_FIELD || !span_is_digits(entry->index))
        return false;
    entry->field = 0;
    for (size_t i = 0; i < field.size; i++)
        entry->field = entry->field * 10 + (uint32_t)(field.data[i] - '0');
    return parse_decimal(word, &entry->value);
}

bool libffm_recognises(span start) {
    int lead = 0;
    for (int i = 0; i < LINES_JUDGED && start.size > 0; i++) {
        span line = take_line(&start);
        bool has_label = span_has_only(libffm_take_label(&line), "0123456789.+-");
        span word = take_word(&line);
        libffm_entry entry;
        if (!has_label || word.size > 0)
            lead += has_label && libffm_parse_entry(word, &entry) ? 2 : -1;
    }
    return lead > 0;
}
