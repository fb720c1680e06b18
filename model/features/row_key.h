/* The row that an operator means by a name and an id. */
#pragma once

#include "cache/row.h"
#include "model/settings/settings.h"

/* The key that the encoder gives `id_text` in the feature of that name, or else in the table. With
 * a hash_size, other ids share it. Errors are ERROR_INVALID. */
bool model_row_key(const model_settings *s, const char *feature_or_table, span id_text,
                   row_key *key, error *err);
