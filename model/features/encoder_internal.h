/* What the encoder shares with its file for fields. */
#pragma once

#include "model/features/encoder.h"
#include "model/features/values.h"

#include <assert.h>

enum { SMALL_COUNTS = 1024 };

struct encoder {
    const model_settings *settings;
    feature_sources sources;
    size_t ids_reserved;      /* for the block at hand */
    float logs[SMALL_COUNTS]; /* most numbers are small counts */
};

/* Makes room in `out` for the block's examples, and for `more_ids` beyond those reserved so far. */
bool encoder_reserve(encoder *e, size_t examples, size_t more_ids, batch *out, error *err);

/* Writes the fields of example `out->count + example`. */
bool encode_fields(encoder *e, const columns *input, uint32_t example, batch *out, error *err);

/* Takes an example's values from its source: they are the `*count` before `s->next`. */
static inline bool take_values(feature_source *s, uint32_t example, const feature_settings *f,
                               size_t *count, error *err) {
    const column *c = s->column;
    *count = c ? column_length_at(c, example) : 0;
    s->next += *count;
    assert(!c || s->next <= c->count);
    return *count <= 1 || feature_is_list(f) ||
           fail(err, ERROR_INVALID, "has %zu values; only the types ids and sequence take several",
                *count);
}

/* Takes an example's number from its source: NaN when it is missing. */
static inline bool take_number(const encoder *e, feature_source *s, uint32_t example,
                               const feature_settings *f, float *x, error *err) {
    size_t count;
    *x = NAN;
    return take_values(s, example, f, &count, err) &&
           (count == 0 || value_as_feature_number(rules_of(&e->sources, source_of(&e->sources, f)),
                                                  s->column, s->next - 1, x, err));
}

/* A shared column is encoded for the first example, and copied for the others. */
static inline bool repeats(const feature_source *s, uint32_t example) {
    return example > 0 && s->column && s->column->shared;
}
