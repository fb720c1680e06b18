/* What clickd does not read, so that such a file is refused by its name. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Fails if the start of a file shows one of them. The error does not name the file. */
bool foreign_formats_check(span start, error *err);
