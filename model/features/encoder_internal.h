/* What the encoder shares with its files for numbers and for ids. */
#pragma once

#include "model/features/encoder.h"
#include "model/features/values.h"

enum { SMALL_COUNTS = 1024 };

struct encoder {
    const model_settings *settings;
    feature_sources sources;
    size_t ids_reserved;      /* for the block at hand */
    float logs[SMALL_COUNTS]; /* most numbers are small counts */
};

/* Makes room in `out` for the block's rows, and for more ids than so far. */
bool encoder_reserve(encoder *e, size_t rows, size_t more_ids, batch *out, error *err);

/* Fails if a feature's serve_as is a number that could not be encoded. */
bool encoder_prepare_numbers(encoder *e, error *err);

/* Each writes its part of row `out->rows + row`. */
bool encode_numbers(encoder *e, const columns *input, uint32_t row, batch *out, error *err);
bool encode_fields(encoder *e, const columns *input, uint32_t row, batch *out, error *err);

/* Takes a row's values from its source: they are the `*count` before `s->next`. */
static inline bool take_values(feature_source *s, uint32_t row, const feature_settings *f,
                               size_t *count, error *err) {
    const column *c = s->column;
    *count = c ? column_length_at(c, row) : 0;
    s->next += *count;
    return *count <= 1 || feature_is_list(f) ||
           fail(err, ERROR_INVALID, "has %zu values; only the types ids and sequence take several",
                *count);
}

/* NaN when it is missing. */
static inline bool take_number(const encoder *e, feature_source *s, uint32_t row,
                               const feature_settings *f, float *x, error *err) {
    size_t count;
    *x = NAN;
    return take_values(s, row, f, &count, err) &&
           (count == 0 || value_as_feature_number(rules_of(&e->sources, source_of(&e->sources, f)),
                                                  s->column, s->next - 1, x, err));
}

/* A shared column is encoded for the first row, and copied from the row above after that. */
static inline bool repeats(const feature_source *s, uint32_t row) {
    return row > 0 && s->column && s->column->shared;
}
