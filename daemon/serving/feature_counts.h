/* What the scoring requests of one lane held of each feature. Only the lane's holder counts, so
 * that takes no lock and shares no cache line; any thread may read. */
#pragma once

#include "model/features/encoder.h"
#include "model/scoring/scorer.h"

/* A context feature counts once for each candidate, as if it had been sent with each. */
typedef enum {
    TALLY_VALUES, /* candidates */
    TALLY_MISSING,
    TALLY_IDS,
    TALLY_UNKNOWN_IDS,
    TALLY_KINDS,
} tally_kind;

typedef struct {
    uint64_t of[TALLY_KINDS];
} feature_tally;

typedef struct feature_counts feature_counts;

/* Borrows the settings. Release it with free(). */
feature_counts *feature_counts_create(const model_settings *settings, error *err);

/* Counts the numbers of the request that was just encoded. It asks the encoder, since a batch does
 * not tell a missing number from 0. */
void feature_counts_add_numbers(feature_counts *c, const encoder *e, uint32_t candidates);

/* Counts the ids of the batch that was just scored. */
void feature_counts_add_ids(feature_counts *c, const batch *b, id_lookups lookups);

/* Adds to `tallies`, which has one for each of the settings' features. */
void feature_counts_read(const feature_counts *c, feature_tally *tallies);
