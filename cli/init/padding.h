/* The value that fills lists up to one length. */
#pragma once

#include "cli/init/guess.h"

typedef struct {
    span value;      /* empty if there is none */
    bool is_also_id; /* it stands among the real ids too, so it cannot be called missing */
} padding;

/* Of a column of lists. The value is copied into `memory`. */
bool find_padding(const column_guess *c, arena *memory, padding *found, error *err);
