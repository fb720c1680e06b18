/* Optimizers on the host's side: their constants for a step, and their state's names and start. */
#pragma once

#include "model/settings/settings.h"

/* Optimizers count time in full batches, so many small steps do what one full one would. */
typedef struct {
    double end;   /* of the step */
    double share; /* of a full batch that the step has */
} step_time;

/* Rows are updated lazily: only those in a batch move, and Adam corrects their bias by the model's
 * time, as PyTorch's SparseAdam does. */
optimizer_rule optimizer_rule_at(const optimizer_settings *settings, const train_settings *train,
                                 step_time time, double loss_scale);

/* As PyTorch names it, such as "exp_avg". */
const char *optimizer_slot_name(optimizer_kind kind, uint32_t slot);

/* Fills the state that follows `width` weights. */
void optimizer_start_state(const optimizer_settings *settings, float *weights, size_t width);

/* Whether a slot holds squares, so that a negative value in it would become NaN. */
bool optimizer_slot_is_square(optimizer_kind kind, uint32_t slot);
