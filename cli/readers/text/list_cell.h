/* The values of a list in one cell, as models of the first value rules read them. For later ones
 * the encoder splits, by model/features/list_text.h. */
#pragma once

#include "model/features/list_text.h"

typedef struct {
    span rest, separator;
    bool is_printed;
} list_cell;

list_cell list_cell_of(span cell, span separator);

/* The next value, without spaces around it; empty at the end. */
span list_cell_take(list_cell *list);
