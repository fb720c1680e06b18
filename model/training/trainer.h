/* The training step, offline and online alike. It computes beside the model's scorers, and shuts
 * them out only to apply the result. A model has at most one trainer, for as long as it is open. */
#pragma once

#include "model/features/batch.h"
#include "model/store/model.h"

typedef struct trainer trainer;

/* So many dropped steps in a row are divergence. An fp16 scale comes down from its top in 30. */
enum { SKIPS_THAT_ARE_DIVERGENCE = 100 };

trainer *trainer_create(model *m, unsigned threads, error *err);
void trainer_destroy(trainer *t);

/* The trainer keeps all of the progress up to date, except the position, which is the caller's. */
progress *trainer_progress(trainer *t);

/* The model's settings, until others are given. Those must fit the model, and are copied. */
const model_settings *trainer_settings(const trainer *t);
bool trainer_change_settings(trainer *t, span json, error *err);

/* Scores can cost a forward pass of their own. A trainer that is told they are not wanted gives
 * NULL for them, and takes the same steps. */
void trainer_want_scores(trainer *t, bool wanted);

typedef struct {
    const float *scores; /* as served before the step, or NaN; valid until the next step */
    bool is_finite; /* if not, applying the step only counts it, and may lower fp16's loss scale */
} step_result;

/* Computes a step on a batch that is not empty, beside the scorers. That changes nothing in the
 * model or its progress, so a caller who dislikes the scores simply does not apply the step. */
bool trainer_compute(trainer *t, const batch *b, step_result *result, error *err);

/* Applies the step that was just computed, whose batch must be unchanged: stores its weights,
 * admits new ids and removes idle rows. `time` is in seconds since 1970, or 0 offline, where
 * nothing expires. A failure changes nothing. */
bool trainer_apply(trainer *t, uint32_t time, error *err);

/* Computes a step and applies it. */
bool trainer_step(trainer *t, const batch *b, uint32_t time, step_result *result, error *err);

/* True for good once the device has failed under this trainer. */
bool trainer_is_broken(const trainer *t);

/* Between two steps: removes the key's row, and any count of its sightings. Scorers see that at
 * once, and the next commit stores it. `found` is whether it had a row. The progress changes if
 * anything did. As after a step, ask trainer_needs_commit before the next. */
bool trainer_forget(trainer *t, row_key key, bool *found, error *err);

/* True once changed rows fill their share of the cache, or their buffer: commit before the next
 * step. */
bool trainer_needs_commit(const trainer *t);

/* Begins a commit, for model_write_commit. The last one must have been written. */
bool trainer_begin_commit(trainer *t, model_commit *commit, error *err);

/* trainer_begin_commit, model_write_commit and model_merge_all in one call. */
bool trainer_commit(trainer *t, error *err);

/* Whether other work may run beside the steps: they have several threads, or a GPU. */
bool trainer_has_spare_core(const trainer *t);

/* For offline work, before each step. Unless the trainer has just one core, the commit is written
 * beside the next steps, and the commit after it waits for it and reports its failure. */
bool trainer_commit_if_due(trainer *t, error *err);
