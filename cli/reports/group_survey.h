/* What a report keeps of any number of groups: how their AUCs are spread, and the largest by name.
 * All zeros is an empty survey. */
#pragma once

#include "base/sort/sorter.h"
#include "model/metrics/quality.h"

enum { AUC_BINS = 20, GROUPS_KEPT = 200, GROUP_NAME_BYTES = 64, RECENT_GROUPS = 1 << 14 };

typedef struct {
    uint64_t id;
    quality_sums sums;
    char name[GROUP_NAME_BYTES + sizeof "..."];
    size_t name_size; /* a name may hold any bytes */
} kept_group;

typedef struct {
    uint64_t auc_bins[AUC_BINS];     /* of the groups with both labels */
    kept_group largest[GROUPS_KEPT]; /* by falling examples */
    size_t kept;

    /* Which groups are the largest is known only at the end, so all names wait in a sorter. */
    sorter *names;
    struct {
        uint64_t id;
        bool is_there;
    } recent[RECENT_GROUPS];
} group_survey;

/* Call these in order: the first for each example, the second for each group, the third once. */
bool group_survey_note_name(group_survey *s, uint64_t id, span name, error *err);
void group_survey_add(group_survey *s, uint64_t id, const quality_sums *sums);
bool group_survey_name_largest(group_survey *s, error *err);

void group_survey_free(group_survey *s);
