#pragma once

#include <stddef.h>

/* Rewrites "3,5" as "3.5". Leaves all else, such as "1,234", whose comma may group thousands. */
void decimal_comma_rewrite(char *text, size_t size);
