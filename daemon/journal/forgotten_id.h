/* An id that is to be forgotten in every model, however that reads its values. */
#pragma once

#include "model/features/values.h"

/* As the two kinds of feature read it. Stored as it is. */
typedef struct {
    uint64_t verbatim, merged;
} forgotten_id;

forgotten_id forgotten_id_of(span text);

/* The rules of one kind. No word is missing under them. */
value_rules forgotten_id_rules(bool verbatim);

static inline bool reads_verbatim(const model_settings *s, const feature_settings *f) {
    return f->verbatim || s->data.value_rules == FIRST_VALUE_RULES;
}
