/* Meters whose work a team shares. Each rank is shown all examples, and keeps those of its own
 * range of scores and of its own groups; so no tie and no group is split, and their sums can be
 * merged. */
#pragma once

#include "base/team.h"
#include "model/metrics/meter.h"

/* Start from zeros, with `ranks` and `cuts` set. */
typedef struct {
    const team *ranks;
    rank_cuts cuts; /* none, to do without groups */
    quality_meter overall;
    ranking_meter by_group;
    bool has_range;
    float above, up_to;
} team_meter;

bool team_meter_add(team_meter *m, const batch *b, const float *scores, const uint64_t *groups,
                    error *err);

/* All ranks call this together. It uses the meter up; free the meter either way. */
bool team_meter_read(team_meter *m, quality *overall, ranking_sums *by_group, error *err);
void team_meter_free(team_meter *m);
