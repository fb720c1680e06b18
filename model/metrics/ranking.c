#include "model/metrics/ranking.h"

#include <assert.h>
#include <stdio.h>

/* Ranks count from 1. */
static double discount(uint64_t rank) {
    return 1 / log2((double)rank + 1);
}

/* Each of the tie's places holds a click with the same chance. Given that one does, the tie's other
 * clicks are spread evenly over its other places. */
static void add_places(group_ranking *group, const score_tie *tie, size_t cut, uint64_t last_rank) {
    uint64_t size = tie->click_count + tie->other_count;
    double chance = (double)tie->click_count / (double)size;
    double others_chance = size > 1 ? (double)(tie->click_count - 1) / (double)(size - 1) : 0;
    for (uint64_t place = 0; place < size && group->count + place < last_rank; place++) {
        uint64_t rank = group->count + place + 1;
        double clicks_so_far = (double)group->click_count + 1 + (double)place * others_chance;
        group->gain[cut] += chance * discount(rank);
        group->precision[cut] += chance * clicks_so_far / (double)rank;
    }
}

void group_ranking_add(group_ranking *group, const score_tie *tie, const rank_cuts *cuts) {
    assert(cuts->count <= MOST_CUTS);
    for (size_t cut = 0; tie->click_count > 0 && cut < cuts->count; cut++)
        add_places(group, tie, cut, cuts->ranks[cut]);
    quality_sums_merge(&group->sums, quality_sums_of_tie(tie));
    group->count += tie->click_count + tie->other_count;
    group->click_count += tie->click_count;
}

static double best_gain(uint64_t clicks) {
    double gain = 0;
    for (uint64_t rank = 1; rank <= clicks; rank++)
        gain += discount(rank);
    return gain;
}

ranking_sums ranking_sums_of_group(const group_ranking *group, const rank_cuts *cuts) {
    ranking_sums s = {.groups = 1};
    if (group->click_count == 0)
        return s;
    s.groups_with_a_click = 1;
    s.rank_weight = group->sums.clicks / (double)group->click_count;
    for (size_t cut = 0; cut < cuts->count; cut++) {
        uint64_t reachable = size_min(group->click_count, cuts->ranks[cut]);
        s.ndcg[cut] = s.rank_weight * fmin(group->gain[cut] / best_gain(reachable), 1);
        s.average_precision[cut] =
            s.rank_weight * fmin(group->precision[cut] / (double)reachable, 1);
    }
    if (group->count > group->click_count) {
        s.groups_with_both_labels = 1;
        s.auc_weight = group->sums.clicks + group->sums.others;
        s.auc = s.auc_weight * quality_of_sums(&group->sums).auc;
    }
    return s;
}

void ranking_sums_merge(ranking_sums *sums, const ranking_sums *other) {
    sums->groups += other->groups;
    sums->groups_with_a_click += other->groups_with_a_click;
    sums->groups_with_both_labels += other->groups_with_both_labels;
    sums->auc += other->auc;
    sums->auc_weight += other->auc_weight;
    sums->rank_weight += other->rank_weight;
    for (size_t cut = 0; cut < MOST_CUTS; cut++) {
        sums->ndcg[cut] += other->ndcg[cut];
        sums->average_precision[cut] += other->average_precision[cut];
    }
}

static bool set_means(json_t *report, const char *name, const double *sums, double weight,
                      const rank_cuts *cuts) {
    for (size_t cut = 0; cut < cuts->count; cut++) {
        char key[24];
        snprintf(key, sizeof key, "%s@%u", name, cuts->ranks[cut]);
        if (json_object_set_new(report, key, json_figure(ratio_of_sums(sums[cut], weight))) != 0)
            return false;
    }
    return true;
}

json_t *ranking_to_json(const ranking_sums *s, const rank_cuts *cuts) {
    json_t *report = json_pack("{sI sI sI so}", "groups", (json_int_t)s->groups,
                               "groups_with_a_click", (json_int_t)s->groups_with_a_click,
                               "groups_with_both_labels", (json_int_t)s->groups_with_both_labels,
                               "gauc", json_figure(ratio_of_sums(s->auc, s->auc_weight)));
    if (set_means(report, "ndcg", s->ndcg, s->rank_weight, cuts) &&
        set_means(report, "map", s->average_precision, s->rank_weight, cuts))
        return report;
    json_decref(report);
    return NULL;
}
