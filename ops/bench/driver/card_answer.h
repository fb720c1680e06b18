/* The host's work for a step depends on the keys and slots that the card sends down, and the
 * recorder computes none. So the driver works them out before the step is timed. */
#pragma once

#include "cache/cache_index.h"
#include "model/features/batch_index.h"
#include "model/features/encoder.h"
#include "model/store/model.h"

/* Start from zeros. */
typedef struct {
    encoder *encoder;
    batch examples;
    batch_index index;
    ARRAY(cache_entry) entries;
    ARRAY(char) bytes;
} card_answer;

void card_answer_free(card_answer *a);

/* Call just before the model learns `input`. Does nothing unless its card is the recorder. */
bool card_answer_give(card_answer *a, model *m, const columns *input, error *err);
