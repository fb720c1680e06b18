/* The values of a list in one cell, as models with the first value rules read them. Under later
 * rules the encoder splits lists, with model/features/list_text.h. */
#pragma once

#include "model/features/list_text.h"

typedef struct {
    span rest, separator;
    bool is_printed;
} list_cell;

list_cell list_cell_of(span cell, span separator);

/* The next value, without spaces around it; empty at the end. */
span list_cell_take(list_cell *list);
