/* Shuffles any number of examples in bounded memory, by sorting them by a hash of the seed, the
 * epoch and their position. So every order is as likely, however little memory there is. */
#pragma once

#include "base/sort/sorter.h"
#include "model/features/batch.h"

/* A batch whose examples know where they stood in the input, from 0, counting bad rows too. */
typedef struct {
    batch examples;
    ARRAY(uint64_t) origins;
} placed_batch;

typedef struct {
    sorter *sorter;
    uint64_t seed, added;
    ARRAY(char) packed;
} shuffle;

/* Free the shuffle even if this fails. */
bool shuffle_init(shuffle *s, const train_settings *train, uint64_t epoch, error *err);
void shuffle_free(shuffle *s);

bool shuffle_add(shuffle *s, const placed_batch *b, error *err);

/* Fills the batch with `size` examples, unless they end first. The first call ends the adding. */
bool shuffle_take(shuffle *s, uint32_t size, placed_batch *b, error *err);
