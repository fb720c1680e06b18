/* Cuts a batch into parts, or micro-batches, which are computed one after the other, and sets a
 * pass up for each. */
#pragma once

#include "base/team.h"
#include "kernels/batch_keys.h"
#include "model/features/batch.h"
#include "model/network/pass.h"

typedef struct {
    const batch *batch;
    const uint32_t
        *keys; /* for each of the batch's ids, the number of its key; NULL if a card has them */
    uint32_t first, count;
    uint32_t end;        /* of the last part: the batch's end, unless ranks share it */
    uint32_t group_size; /* examples that are normalised together; 0 without that */
    bool training;
} batch_part;

/* Tells the pass how many rows and groups it has. */
void part_count_rows(const batch_part *part, pass *p);

/* What part_list takes of a transfer, once the rows are counted. */
size_t part_list_room(const batch_part *part, const pass *p);

/* Gives a pass that has been reserved its histories and, in training, its groups. If the part has
 * its `keys`, a training pass also gets `by_key`. */
void part_list(const batch_part *part, pass *p, transfer *input);

/* For whoever else makes `by_key`: a field's lists in it, and the item for a row of a slice. */
batch_field part_field(const network *n, uint32_t place);
uint32_t part_gradient_place(const pass *p, slice s, uint32_t row);

/* The first part of a batch to learn. Parts are measured against the memory budget with the pass,
 * which changes its counts. With a team, the parts cover this rank's share, which may be empty. */
batch_part first_micro_batch(const model_settings *settings, const batch *b, const team *ranks,
                             pass *p);

/* first_micro_batch for scoring, where a small request can stand for millions of history ids. */
batch_part first_scored_part(const batch *b, const team *ranks, pass *p, unsigned threads);

/* Sets aside what the largest of those parts takes on a card, so that no request waits for that. */
bool part_reserve_largest(pass *p, error *err);

/* Moves on to the next part, or returns false after the last. */
bool next_micro_batch(batch_part *part);
