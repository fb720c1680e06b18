/* Tells when examples came sorted by a feature, such as country by country, and that did harm. A
 * model takes its level from the latest examples, which then stand for one value alone. */
#pragma once

#include "model/scoring/scorer.h"

/* All zeros has seen no examples. */
typedef struct {
    batch sample;         /* an even share of the examples, in their order */
    ARRAY(uint64_t) lots; /* by example of the sample: what it was drawn by */
    unsigned halvings;    /* of the share */
    uint64_t examples;
    double weight, clicks, clicks_squared; /* sums of weights, over all examples */
} feature_order_watch;

void feature_order_free(feature_order_watch *w);

bool feature_order_add(feature_order_watch *w, const batch *b, error *err);

/* Scores the sample with the trained model. Fails, with advice, if the order has left it
 * miscalibrated; docs/runs.md has the rule. With ranks it is collective. */
bool feature_order_check(const feature_order_watch *w, const model_settings *settings, scorer *s,
                         error *err);
