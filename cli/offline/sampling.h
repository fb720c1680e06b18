/* The share of examples without a click that some files kept. It describes those files and no
 * model, so a rate that was given for others is never applied to them. It is only a reason to ask.
 */
#pragma once

#include "cli/common/invocation.h"
#include "model/features/columns.h"

#define RATE_BY_SET "--set data.negative_sample_rate="

/* All zeros is files that kept every example. */
typedef struct {
    double rate;
    /* NULL if the rate is known. Else `rate` is that of other files, and this would state it. */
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
