/* The words of one libffm line: a label, and then FIELD:INDEX:VALUE any number of times. */
#pragma once

#include "base/span.h"

#include <stdint.h>

typedef struct {
    uint32_t field;
    span index; /* without leading zeros */
    span value_text;
    double value;
} libffm_entry;

/* Removes the line's first word if that is a label. Rows to be scored may have none. */
span libffm_take_label(span *line);

bool libffm_parse_entry(span word, libffm_entry *entry);

/* Whether most of the first lines are libffm's. */
bool libffm_recognises(span start);
