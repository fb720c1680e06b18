/* Scores a batch on a card that finds the cached rows by itself:
 *
 *     upload raw ids -> replay a graph -> download logits, and which ids missed
 *
 * If an id that missed has a row in another tier, a second pass uploads such rows and computes the
 * logits again, from the rows and weights that the first pass saw. */
#pragma once

#include "model/scoring/graphs.h"
#include "model/scoring/workspace.h"

/* Start from zeros. Only missed ids have keys: in the workspace's `index` and `found`, which has
 * one more item, that stands for all hits. */
typedef struct {
    scoring_graphs graphs;
    uint64_t step;
    bool all_hit;
    ARRAY(uint32_t) keys;         /* by id; unset with `all_hit` */
    ARRAY(uint32_t) rows_of_keys; /* see probe_misses */
    transfer patch;               /* the lists that take missed rows to their ids */
    ARRAY(row_key) sample;
    uint32_t next_sampled; /* the example, counted from the start of the next batch */
    uint64_t draws;
} card_scoring;

/* Free it even if this fails, once the workspace's stream has ended. On the CPU it does nothing. */
bool card_scoring_init(card_scoring *c, workspace *w, error *err);
void card_scoring_free(card_scoring *c, const backend *device);

/* For a batch that the graphs fit. Leaves the scores in the workspace. */
bool card_scoring_run(card_scoring *c, workspace *w, const batch *b, error *err);
