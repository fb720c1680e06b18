/* Cuts a batch into parts, or micro-batches, which are computed one after the other, and sets a
 * pass up for each. */
#pragma once

#include "base/team.h"
#include "model/features/batch.h"
#include "model/network/pass.h"

typedef struct {
    const batch *batch;
    const uint32_t *keys; /* for each of the batch's ids, the number of its key */
    uint32_t first, count;
    uint32_t end;        /* of the last part: the batch's end, unless ranks share it */
    uint32_t group_size; /* examples that are normalised together; 0 without that */
    bool training;
} batch_part;

/* Tells the pass how many rows and groups it has. */
void part_count_rows(const batch_part *part, pass *p);

/* What part_list takes of a transfer, once the rows are counted. */
size_t part_list_room(const batch_part *part, const pass *p);

/* Gives a pass that has been reserved its histories and, in training, its groups and `by_key`. */
void part_list(const batch_part *part, pass *p, transfer *input);

/* The first part of a batch to learn. Parts are measured against the memory budget with the pass,
 * which changes its counts. With a team, the parts cover this rank's share, which may be empty. */
batch_part first_micro_batch(const model_settings *settings, const batch *b, const team *ranks,
                             pass *p);

/* first_micro_batch for scoring, where a small request can stand for millions of history ids. */
batch_part first_scored_part(const batch *b, const team *ranks, pass *p, unsigned threads);

/* Moves on to the next part, or returns false after the last. */
bool next_micro_batch(batch_part *part);
