/* Criteo's logs, which come without a header: a label, 13 integers and 26 hexadecimal ids. */
#pragma once

#include "cli/init/guess.h"

/* Names the columns if they are those, and sets `is_criteo`. */
bool recognise_criteo(guess *g, error *err);

/* I1 to I13, and C1 to C26. */
bool is_criteo_name(span name);
