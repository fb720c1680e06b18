/* What a request to forget means for a model, even one that was loaded later. A request reaches
 * each table that it names, and each table of a feature that it names. */
#pragma once

#include "cache/row.h"
#include "daemon/journal/forgotten.h"

/* The names for a request about a table: its own, and those of its features that take ids. */
bool forget_scope_names(const model_settings *s, uint32_t table, arena *memory, span *names,
                        error *err);

/* Whether `name` is among `names`, in upper or lower case. */
bool forget_scope_has(span names, span name);

/* A feature of the table that takes ids, if the names reach the table; else NULL. */
const feature_settings *forget_scope_feature(const model_settings *s, span names, uint32_t table);

row_key forget_scope_key(const model_settings *s, const feature_settings *f, forgotten_id id);
