#include "model/metrics/team_meter.h"

#include "base/hash.h"

#include <assert.h>

static int compare_falling(const void *a, const void *b) {
    return (*(const float *)a < *(const float *)b) - (*(const float *)a > *(const float *)b);
}

/* Divides the first scores evenly. If later ones differ, only the ranks' work is uneven. */
static bool choose_range(team_meter *m, const float *scores, size_t count, error *err) {
    size_t rank = m->ranks ? m->ranks->rank : 0, size = m->ranks ? m->ranks->size : 1;
    float *sorted = memory_zeroed(count, sizeof *sorted, err);
    if (!sorted)
        return false;
    qsort(memcpy(sorted, scores, count * sizeof *sorted), count, sizeof *sorted, compare_falling);
    m->up_to = rank == 0 ? INFINITY : sorted[rank * count / size];
    m->above = rank + 1 == size ? -INFINITY : sorted[(rank + 1) * count / size];
    m->has_range = true;
    free(sorted);
    return true;
}

static bool keeps_group(const team_meter *m, uint64_t group) {
    return !m->ranks || hash_at(group, 0) % m->ranks->size == m->ranks->rank;
}

bool team_meter_add(team_meter *m, const batch *b, const float *scores, const uint64_t *groups,
                    error *err) {
    bool ok = m->has_range || b->count == 0 || choose_range(m, scores, b->count, err);
    for (uint32_t i = 0; ok && i < b->count; i++) {
        scored_example example = scored_example_of(b, scores, i);
        if (scores[i] > m->above && scores[i] <= m->up_to)
            ok = quality_meter_add_one(&m->overall, example, err);
        if (ok && m->cuts.count > 0 && keeps_group(m, groups[i]))
            ok = ranking_meter_add(&m->by_group, groups[i], example, err);
    }
    return ok;
}

typedef struct {
    quality_sums overall;
    ranking_sums by_group;
} meter_sums;
static_assert(sizeof(meter_sums) == 368, "ranks send it as its bytes");

static bool merge_ranks(const team *ranks, meter_sums *sums, error *err) {
    parcels all = {0};
    bool ok = team_gather(ranks, (span){(const char *)sums, sizeof *sums}, &all, err);
    *sums = (meter_sums){0};
    for (unsigned rank = 0; ok && rank < ranks->size; rank++) {
        const meter_sums *theirs = (const meter_sums *)parcel_of(&all, rank).data;
        quality_sums_merge(&sums->overall, theirs->overall);
        ranking_sums_merge(&sums->by_group, &theirs->by_group);
    }
    parcels_free(&all);
    return ok;
}

bool team_meter_read(team_meter *m, quality *overall, ranking_sums *by_group, error *err) {
    meter_sums sums;
    if (!quality_meter_read_sums(&m->overall, &sums.overall, err) ||
        !ranking_meter_read(&m->by_group, &m->cuts, &sums.by_group, err) ||
        (m->ranks && !merge_ranks(m->ranks, &sums, err)))
        return false;
    *overall = quality_of_sums(&sums.overall);
    *by_group = sums.by_group;
    return true;
}

void team_meter_free(team_meter *m) {
    quality_meter_free(&m->overall);
    ranking_meter_free(&m->by_group);
}
