/* Meters: exact figures of any number of examples, in any order, in a few megabytes. The rest waits
 * in a scratch file. All zeros is an empty meter. Reading one uses it up; free it either way. */
#pragma once

#include "base/sort/sorter.h"
#include "model/metrics/ranking.h"

/* While a meter is read, hears of a quality meter's ties from the highest score down, and of a
 * ranking meter's groups by rising id. All zeros hears nothing. */
typedef struct {
    void (*tie)(void *context, const score_tie *tie);
    void (*group)(void *context, uint64_t id, const quality_sums *sums);
    void *context;
} meter_listener;

typedef struct {
    sorter *examples;
    meter_listener listener;
} quality_meter;

bool quality_meter_add(quality_meter *m, const batch *b, const float *scores, error *err);
bool quality_meter_add_one(quality_meter *m, scored_example example, error *err);
bool quality_meter_read_sums(quality_meter *m, quality_sums *sums, error *err);
bool quality_meter_read(quality_meter *m, quality *result, error *err);
void quality_meter_free(quality_meter *m);

typedef struct {
    sorter *examples;
    meter_listener listener;
} ranking_meter;

bool ranking_meter_add(ranking_meter *m, uint64_t group, scored_example example, error *err);
bool ranking_meter_read(ranking_meter *m, const rank_cuts *cuts, ranking_sums *result, error *err);
void ranking_meter_free(ranking_meter *m);
