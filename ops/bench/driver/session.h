/* The driver's dialogue: a line of JSON when it is ready, and one for each command. */
#pragma once

#include "model/store/model.h"

/* Follows standard input to its end, or to the first failure. */
bool session_run(model *m, unsigned threads, bool may_learn, error *err);

/* Takes decimal digits alone. */
bool parse_count(const char *text, uint64_t *count, error *err);
