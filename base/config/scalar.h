/* The binder's single values: text to a field's C type, and back. */
#pragma once

#include "base/config/bind.h"

bool scalar_parse(const field *f, const char *text, void *out, arena *memory, error *err);

/* Sets a value that was not given and has no default. */
void scalar_set_absent(const field *f, void *out);

/* JSON's null for an absent value. */
json_t *scalar_to_json(const field *f, const void *value);
