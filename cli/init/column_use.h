/* What one column is for, once the label is known. */
#pragma once

#include "cli/init/guess.h"

/* Why a config cannot name it; NULL if it can. */
const char *why_unnameable(const column_guess *c);

/* Sets its use, its type and its note. */
bool choose_use(guess *g, column_guess *c, error *err);
