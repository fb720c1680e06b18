/* A guess as a commented config. */
#pragma once

#include "cli/init/guess.h"

#include <stdio.h>

void config_text_print(const guess *g, FILE *out);
