/* Sets a pass up for some rows of a batch: all of them, or one micro-batch. */
#pragma once

#include "base/team.h"
#include "model/features/batch.h"
#include "model/network/pass.h"

typedef struct {
    const batch *batch;
    const uint32_t *keys; /* for each of the batch's ids, the number of its key */
    uint32_t first_row, rows;
    uint32_t end_row;    /* of the last part, which is the batch's end unless ranks share it */
    uint32_t group_rows; /* examples that are normalised together; 0 without that */
    bool training;
} batch_part;

/* Tells the pass how many rows and groups it has. */
void part_count_rows(const batch_part *part, pass *p);

/* What part_list takes of a transfer, once the rows are counted. */
size_t part_list_room(const batch_part *part, const pass *p);

/* Gives a pass that has been reserved its histories and, in training, its groups and `by_key`. */
void part_list(const batch_part *part, pass *p, transfer *input);

/* The pass is used to measure parts against the memory budget, which changes its counts. With a
 * team, the parts cover this rank's share, which may be empty. */
batch_part first_micro_batch(const model_settings *settings, const batch *b, const team *ranks,
                             pass *p);

/* The same for scoring, where a small request can stand for millions of a history's ids. */
batch_part first_scored_part(const batch *b, const team *ranks, pass *p, unsigned threads);

/* Moves on to the next part, or returns false after the last. */
bool next_micro_batch(batch_part *part);
