/* The encoding of a sample that was read as bytes. */
#pragma once

#include "cli/init/sample.h"

/* Unless its text is UTF-8, sets its `encoding` and decodes its names and values. */
bool encoding_guess(sample *s, error *err);

/* Sets its `marks`, and its `decimal` where `auto` would refuse some of its numbers. */
void decimal_guess(sample *s);
