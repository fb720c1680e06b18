#include "model/network/optimizer.h"

#include <assert.h>

/* The share of their rates that both optimizers have at a time. */
static double scheduled_share(const train_settings *train, double time) {
    if (time < train->warmup_steps)
        return time / train->warmup_steps;
    if (train->decay == DECAY_NONE)
        return 1;
    double gone = fmin((time - train->warmup_steps) / train->decay_steps, 1);
    if (train->decay == DECAY_EXPONENTIAL)
        return pow(train->decay_to, gone);
    double left = train->decay == DECAY_LINEAR ? 1 - gone : (1 + cos(M_PI * gone)) / 2;
    return train->decay_to + (1 - train->decay_to) * left;
}

static optimizer_rule rule_with_rate(const optimizer_settings *settings, double rate) {
    optimizer_rule rule = {.kind = settings->type, .rate = (float)rate, .l2 = (float)settings->l2};
    if (settings->type == OPTIMIZER_FTRL) {
        rule.epsilon = (float)settings->beta;
        rule.l1 = (float)(settings->lr * settings->l1);
        rule.l2 = (float)(settings->lr * settings->l2);
    } else if (settings->type != OPTIMIZER_SGD) {
        rule.epsilon = (float)settings->epsilon;
    }
    return rule;
}

/* A partial batch's gradient is smaller by its share. That alone would not size the step of the
 * optimizers that divide by the recent gradients' size. */
optimizer_rule optimizer_rule_at(const optimizer_settings *settings, const train_settings *train,
                                 step_time time, double loss_scale) {
    assert(time.share > 0 && time.share <= 1);
    double rate = settings->lr * scheduled_share(train, time.end);
    optimizer_rule rule = rule_with_rate(settings, rate);
    rule.unscale = (float)(1 / loss_scale);
    rule.longest_norm = (float)train->clip_norm;
    rule.to_full_batch = (float)(1 / time.share);
    if (settings->type != OPTIMIZER_FTRL)
        rule.l2 = (float)(settings->l2 * time.share);
    if (settings->type == OPTIMIZER_RMSPROP) {
        rule.rate = (float)(rate * time.share);
        rule.square_rate = (float)(1 - pow(settings->alpha, time.share));
    } else if (settings->type == OPTIMIZER_ADAM) {
        rule.rate = (float)(rate * time.share / (1 - pow(settings->beta1, time.end)));
        rule.mean_rate = (float)(1 - pow(settings->beta1, time.share));
        rule.square_rate = (float)(1 - pow(settings->beta2, time.share));
        rule.root_correction = (float)(1 / sqrt(1 - pow(settings->beta2, time.end)));
    }
    return rule;
}

const char *optimizer_slot_name(optimizer_kind kind, uint32_t slot) {
    assert(slot < optimizer_slots(kind));
    static const char *const names[][MOST_OPTIMIZER_SLOTS] = {
        [OPTIMIZER_ADAM] = {"exp_avg", "exp_avg_sq"},
        [OPTIMIZER_ADAGRAD] = {"sum"},
        [OPTIMIZER_RMSPROP] = {"square_avg"},
        [OPTIMIZER_FTRL] = {"linear", "sum"},
    };
    return names[kind][slot];
}

/* FTRL's weight is a function of its state. From a state of zeros, the first step would wipe out
 * the random start that hidden layers and vectors need. */
static float ftrl_linear_for(optimizer_rule rule, float weight) {
    if (weight == 0.0f)
        return 0.0f;
    return -weight * ftrl_divisor(rule, 0.0f) - copysignf(rule.l1, weight);
}

void optimizer_start_state(const optimizer_settings *settings, float *weights, size_t width) {
    float start = settings->type == OPTIMIZER_ADAGRAD ? (float)settings->initial_accumulator : 0.0f;
    for (size_t i = 0; i < width * optimizer_slots(settings->type); i++)
        weights[width + i] = start;
    for (size_t i = 0; settings->type == OPTIMIZER_FTRL && i < width; i++)
        weights[width + i] = ftrl_linear_for(rule_with_rate(settings, settings->lr), weights[i]);
}

bool optimizer_slot_is_square(optimizer_kind kind, uint32_t slot) {
    return slot + 1 == optimizer_slots(kind);
}
