/* The numbers that `clickd status` and /metrics both show. */
#pragma once

#include "daemon/api/monitoring/status.h"

typedef struct {
    const char *key, *metric, *help; /* a metric whose name ends in _total is a counter */
    uint64_t value;
} figure;

typedef struct {
    const char *key, *metric, *help;
    double seconds; /* NaN when there is nothing to measure */
} duration_figure;

/* Each list ends with a NULL key. */
typedef struct {
    figure items[24];
} figure_list;

typedef struct {
    figure_list counts[4];
    duration_figure durations[4];
} figure_lists;

figure_lists figures_of(const service *s, const daemon_status *status);

extern const char *const tier_names[TIER_COUNT];

static inline int tiers_shown(const service *s) {
    return s->fleet.is_replica ? TIER_COUNT : TIER_REMOTE;
}

/* The serving version's counts by feature, over all its lanes. From any thread, while a version
 * serves. */
void features_write_metrics(served_model *s, exposition *out);
json_t *features_to_json(served_model *s);
