/* What one value means; docs/values.md has the rules. Files, requests and feedback all come through
 * here, so they agree. Errors are ERROR_INVALID and name the value, but not its place. */
#pragma once

#include "base/error.h"
#include "model/features/columns.h"
#include "model/settings/settings.h"

enum { SPECIAL_FILTER_BITS = 1024 };

/* How one feature reads its values. All zeros merges spellings, and has no special ids. */
typedef struct {
    /* A bit for each id that may be special, by the id's low bits: a missing word or a boolean. */
    uint64_t special[SPECIAL_FILTER_BITS / 64];
    bool verbatim;
    bool takes_rounded_floats;
    uint32_t missing_count;
    uint64_t missing[MOST_MISSING_VALUES]; /* ids; of a number, its float's bits or a word's id */
} value_rules;

/* The rules for a column that is no feature. */
extern const value_rules verbatim_values;

/* Whether no two spellings are one id to the feature. The first value rules merged none. */
static inline bool feature_reads_verbatim(const data_settings *data, const feature_settings *f) {
    return f->verbatim || data->value_rules == FIRST_VALUE_RULES;
}

/* Fails with ERROR_USAGE if one of the feature's `missing` cannot be read. */
bool value_rules_init(value_rules *r, const data_settings *data, const feature_settings *f,
                      error *err);

/* Value `index` of a column as an id. `present` is false for a missing value. */
bool value_as_id(const value_rules *r, const column *c, size_t index, uint64_t *id, bool *present,
                 error *err);

/* A value as a finite number, or NaN for a missing value. */
bool value_as_number(const column *c, size_t index, float *number, error *err);

/* value_as_number for a feature, whose `missing` may name more values. */
bool value_as_feature_number(const value_rules *r, const column *c, size_t index, float *number,
                             error *err);

/* A value as a label, 0 or 1. A missing value is an error. */
bool value_as_label(const column *c, size_t index, float *label, error *err);

/* A value as the weight of an id: 1 for a missing value. */
bool value_as_id_weight(const column *c, size_t index, float *weight, error *err);

/* Whether tools write this text for a missing value. */
bool is_missing_word(span text);

/* If false, value_as_id gives these bits as they are. Hot loops ask this first. */
static inline bool id_may_be_special(const value_rules *r, uint64_t id) {
    return r->special[id % SPECIAL_FILTER_BITS / 64] >> id % 64 & 1;
}
