/* From text or a float to an id's 64 bits. Stored rows go by these, so they may never change. */
#pragma once

#include "base/span.h"

#include <stdint.h>

/* A plain integer is its own bits, and all other text its hash. */
uint64_t id_of_text(span text);

/* id_of_text, for text that is not empty. False if the text may be another spelling of some id: it
 * spells a number, or has white space at an end. */
bool id_of_plain_text(span text, uint64_t *id);

/* A plain decimal integer that fits int64 or uint64: no leading zero, and perhaps ".0" after it. */
bool parse_integer(span text, uint64_t *magnitude, bool *negative);

/* NaN and infinity parse. Hexadecimal, which strtod would take, does not. */
bool parse_real(span text, double *value);

typedef enum {
    SPELLS_NO_NUMBER,
    SPELLS_INTEGER, /* exactly, with only zeros after its point */
    SPELLS_FLOAT,
    SPELLS_ROUNDED, /* an integer without its last digits, as 1.23457e+08 is */
} spelling;

/* What a text spells as tools write numbers. `digits` is the text up to its point. */
spelling spelling_of(span text, span *digits);

/* The shortest text that reads back as the same value, which is how a file would hold it. */
printable text_of_float(double value, bool is_single);

/* The one id of a fraction, however many bits it was held in. */
uint64_t id_of_fraction(double value);
