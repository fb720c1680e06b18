#include "cli/offline/sampling.h"

bool sampling_is_configured(const invocation *run) {
    return config_find(config_find(run->config, "data"), "negative_sample_rate") != NULL;
}

file_sampling sampling_unstated(double other_rate, const char *how_to_state) {
    return (file_sampling){other_rate, other_rate < 1 ? how_to_state : NULL};
}

file_sampling sampling_of_operands(const invocation *run, const model_settings *settings,
                                   double feedback_rate) {
    double rate = settings->data.negative_sample_rate;
    if (sampling_is_configured(run) && invocation_sets(run, "data.negative_sample_rate"))
        return (file_sampling){.rate = rate};
    return sampling_unstated(rate < 1 ? rate : feedback_rate, RATE_BY_SET);
}

static bool has_only_final_weights(const columns *block) {
    for (uint32_t i = 0; i < block->count; i++)
        if (!block->weight_is_final || !block->weight_is_final[i])
            return false;
    return true;
}

bool sampling_apply(file_sampling s, columns *block, error *err) {
    block->negative_sample_rate = s.rate;
    return !s.how_to_state || has_only_final_weights(block) ||
           fail(err, ERROR_USAGE,
                "%s: its negative_sample_rate is not stated, and the model's other data kept %.15g "
                "of the examples without a click. If these files kept all, give %s1; if they are "
                "sampled alike, %s%.15g",
                block->file, s.rate, s.how_to_state, s.how_to_state, s.rate);
}
