/* The share of examples without a click that some files kept. A rate describes files, not a model,
 * so one that was given for other files is never applied. It only makes clickd ask. */
#pragma once

#include "cli/common/invocation.h"
#include "model/features/columns.h"

#define RATE_BY_SET "--set data.negative_sample_rate="

/* All zeros is files that kept every example. */
typedef struct {
    double rate;
    /* NULL if the rate is known. Else the flag that would state it, and `rate` is that of other
     * files. */
    const char *how_to_state;
} file_sampling;

/* For files whose rate nobody has stated, where other files had `other_rate`. */
file_sampling sampling_unstated(double other_rate, const char *how_to_state);

/* For the files of eval and feed. Only --set states their rate, since a config is most likely the
 * one that the model was trained with. `feedback_rate` is that of a daemon's feedback, or 1. */
file_sampling sampling_of_operands(const invocation *run, const model_settings *settings,
                                   double feedback_rate);

/* Whether the config or --set has data.negative_sample_rate. */
bool sampling_is_configured(const invocation *run);

/* Gives a block its rate. Fails if that is unknown, unless all of the block's weights are final. */
bool sampling_apply(file_sampling s, columns *block, error *err);
