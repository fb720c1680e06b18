/* What each column of a sample is for. */
#pragma once

#include "cli/init/profile.h"

#include <assert.h>
#include <stdio.h>

typedef enum { AS_NOTHING, AS_LABEL, AS_COUNT, AS_WEIGHT, AS_FEATURE, AS_ID_WEIGHTS } column_use;

typedef struct column_guess {
    const sample_column *column;
    profile values;
    span name; /* the column's, unless it had none */
    column_use use;
    feature_type type;
    const struct column_guess *target;  /* of a sequence; may be NULL */
    const struct column_guess *weights; /* of ids; may be NULL */
    bool is_outcome;                    /* so it is left out */
    bool is_only_suggested;             /* as the weight */
    bool takes_mean;                    /* of its ids, in place of their sum */
    bool verbatim;
    bool states_missing; /* these words replace the default ones */
    span missing[MOST_MISSING_WORDS + 1];
    size_t missing_count;
    const char *note; /* why it is left out, or what to check; may be NULL */
} column_guess;

typedef struct {
    const sample *sample;
    const data_settings *given;
    column_guess *columns; /* in the order for the config */
    size_t count;
    const column_guess *label;
    const column_guess *impressions; /* data.count; may be NULL */
    double negative_sample_rate;     /* 0 unless a column states it */
    bool has_order;                  /* the files keep their columns in the order of their writer */
    bool is_criteo;
    arena memory;
} guess;

/* Borrows the sample and `given`, whose `label`, `count` and `weight` name those columns, or are
 * NULL. Free the guess even if this fails. */
bool guess_make(guess *g, const sample *s, const data_settings *given, error *err);
void guess_free(guess *g);

/* Adds to the column's note. */
bool guess_note(guess *g, column_guess *c, error *err, const char *format, ...) PRINTF_LIKE(4);

/* Adds a word to the feature's own `missing`. */
static inline void state_missing(column_guess *c, span word) {
    c->states_missing = true;
    assert(c->missing_count < COUNT_OF(c->missing));
    c->missing[c->missing_count++] = word;
}

static inline column_guess *columns_end(const guess *g) {
    return g->columns + g->count;
}

/* Of a table: those before the ones that its folders give. */
static inline size_t columns_in_files(const guess *g) {
    size_t count = 0;
    while (count < g->count && !g->columns[count].column->is_in_path)
        count++;
    return count;
}

static inline bool is_list(const column_guess *c) {
    return c->values.separator != NULL;
}

void config_text_print(const guess *g, FILE *out);
