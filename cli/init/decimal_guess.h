/* Whether a sample's numbers have decimal points or decimal commas. */
#pragma once

#include "cli/init/sample.h"

/* Sets its `marks`, and its `decimal` where `auto` would refuse some of its numbers. */
void decimal_guess(sample *s);
