/* The scores of the first epoch, which give train's metrics and --scores: only there is an example
 * scored by a model that has not seen it. A checkpoint within that epoch keeps them. */
#pragma once

#include "base/spool.h"
#include "cli/offline/inputs.h"
#include "cli/runs/feature_order.h"
#include "cli/runs/label_order.h"
#include "cli/runs/shuffle.h"
#include "model/metrics/meter.h"

/* All zeros is one that is closed. */
typedef struct {
    quality_meter meter;
    label_order order;
    feature_order_watch sorting;
    const char *scores_path; /* NULL without --scores */
    sorter *by_origin;       /* with --scores: restores the input's order */

    bool keeps_scores;
    spool kept; /* in the order of learning */
    uint64_t hash;

    int saved_file; /* of the checkpoint that a run goes on from */
    bool has_saved_file;
    ARRAY(float) replayed;
} first_pass;

/* `scores_path` may be NULL. Saving needs `keeps_scores`. Close the pass even if this fails. */
bool first_pass_open(first_pass *p, const char *scores_path, bool keeps_scores, error *err);
void first_pass_close(first_pass *p);

bool first_pass_add(first_pass *p, const placed_batch *b, const float *scores, error *err);

/* Adds a batch with the next scores that a checkpoint kept. */
bool first_pass_replay(first_pass *p, const placed_batch *b, const char *checkpoint, error *err);

/* Writes the scores so far into a new checkpoint's folder. The checkpoint `previous` has the first
 * `previous_count` of them, and those are not written again. */
bool first_pass_save(first_pass *p, const char *folder, const char *previous,
                     uint64_t previous_count, error *err);

/* Whether any example so far has had a weight above 0. */
bool first_pass_has_examples(const first_pass *p);

/* Writes --scores, with a line for each of the input's data rows, and returns the metrics. Until
 * then the scores wait in scratch space, so that a run which fails leaves the file as it was. */
json_t *first_pass_finish(first_pass *p, uint64_t input_count, error *err);

/* Fails if the path of --scores cannot be written, or holds something other than scores. */
bool scores_file_check(const char *path, error *err);
