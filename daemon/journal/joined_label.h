/* A joined label: what the join decides for an impression. RECORD_LABELS and RECORD_OUTCOMES are
 * lists of joined labels, one word each. */
#pragma once

#include "base/span.h"

#include <stdint.h>

/* Where an example's features are: a record's number and an offset in it. Places rise with time. */
typedef uint64_t example_place;

static inline example_place place_of(uint64_t record, uint32_t offset) {
    return record << 16 | offset;
}

static inline uint64_t place_record(example_place place) {
    return place >> 16;
}

static inline uint32_t place_offset(example_place place) {
    return place & 0xffff;
}

/* Older journals can hold labels of `feedback.join: at_once`, which has been removed. It gave an
 * impression up to two interim labels, and then its final label in a RECORD_OUTCOMES. Such a
 * journal is read as if it had only the final labels. */
typedef struct {
    example_place place;
    bool clicked;
    bool suspect; /* clicks were scarce or abundant when it was given */
    bool interim; /* read, but never written */
} joined_label;

static inline uint64_t joined_label_word(joined_label label) {
    assert(!label.interim);
    return label.place << 4 | (uint64_t)label.suspect << 3 | label.clicked;
}

static inline size_t joined_label_count(span words) {
    return words.size / sizeof(uint64_t);
}

static inline joined_label joined_label_at(span words, size_t index) {
    assert(index < joined_label_count(words));
    uint64_t word;
    memcpy(&word, words.data + index * sizeof word, sizeof word);
    uint64_t stage = word >> 1 & 3; /* under at_once: 1 shown, 2 clicked, 3 closed */
    return (joined_label){word >> 4, word & 1, word >> 3 & 1, .interim = stage == 1 || stage == 2};
}
