/* What the join says of an impression. RECORD_LABELS and RECORD_OUTCOMES are lists of these, one
 * word each. */
#pragma once

#include "base/span.h"

#include <stdint.h>

/* Where an example's features are: a record's number, and a row of it. Places rise as they came. */
typedef uint64_t example_place;

static inline example_place place_of(uint64_t record, uint32_t row) {
    return record << 16 | row;
}

static inline uint64_t place_record(example_place place) {
    return place >> 16;
}

static inline uint32_t place_row(example_place place) {
    return place & 0xffff;
}

/* These values are stored. */
typedef enum {
    ROLE_LABELLED,    /* learned once, with its final label */
    ROLE_PROVISIONAL, /* learned as a negative, as soon as it came */
    ROLE_CORRECTION,  /* the click on one of those, weighted to undo that too */
    ROLE_OUTCOME,     /* the final label of one of those, which is measured and not learned */
} example_role;

static inline bool role_is_final(example_role role) {
    return role == ROLE_LABELLED || role == ROLE_OUTCOME;
}

typedef struct {
    example_place place;
    example_role role;
    bool clicked;
    bool suspect; /* clicks were scarce or abundant when it was given */
} verdict;

static inline uint64_t verdict_word(verdict v) {
    return v.place << 4 | (uint64_t)v.suspect << 3 | (uint64_t)v.role << 1 | v.clicked;
}

static inline size_t verdict_count(span words) {
    return words.size / sizeof(uint64_t);
}

static inline verdict verdict_at(span words, size_t index) {
    uint64_t word;
    memcpy(&word, words.data + index * sizeof word, sizeof word);
    return (verdict){word >> 4, (example_role)(word >> 1 & 3), word & 1, word >> 3 & 1};
}
