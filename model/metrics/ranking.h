/* How well scores rank the examples within groups: GAUC, NDCG@k and MAP@k. */
#pragma once

#include "model/metrics/quality.h"

enum { MOST_CUTS = 16 };

/* The values of k. */
typedef struct {
    uint32_t ranks[MOST_CUTS];
    size_t count;
} rank_cuts;

/* One group, read from its highest score down. All zeros is an empty one. */
typedef struct {
    quality_sums sums;
    uint64_t count, click_count; /* without those of weight 0 */
    double gain[MOST_CUTS], precision[MOST_CUTS];
} group_ranking;

/* A tie counts as the mean over all its orders. */
void group_ranking_add(group_ranking *group, const score_tie *tie, const rank_cuts *cuts);

/* Each figure times its group's weight, and those weights. All zeros are the sums of no groups. */
typedef struct {
    uint64_t groups, groups_with_a_click, groups_with_both_labels;
    double auc, auc_weight;
    double ndcg[MOST_CUTS], average_precision[MOST_CUTS], rank_weight;
} ranking_sums;

ranking_sums ranking_sums_of_group(const group_ranking *group, const rank_cuts *cuts);

/* Adds the sums of other groups. */
void ranking_sums_merge(ranking_sums *sums, const ranking_sums *other);

json_t *ranking_to_json(const ranking_sums *sums, const rank_cuts *cuts);
