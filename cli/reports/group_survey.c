#include "cli/reports/group_survey.h"

#include "base/hash.h"
#include "base/text.h"

enum { NAMES_IN_MEMORY = 1 << 15 };

/* One byte more than is shown tells that the name goes on. */
bool group_survey_note_name(group_survey *s, uint64_t id, span name, error *err) {
    size_t place = hash_bytes(&id, sizeof id) % RECENT_GROUPS;
    if (s->recent[place].is_there && s->recent[place].id == id)
        return true;
    s->recent[place].is_there = true;
    s->recent[place].id = id;
    if (!s->names)
        s->names = sorter_create(NAMES_IN_MEMORY, ANY_VALUE_SIZE, err);
    name.size = size_min(name.size, GROUP_NAME_BYTES + 1);
    return s->names && sorter_add(s->names, (sort_record){id, name}, err);
}

void group_survey_add(group_survey *s, uint64_t id, const quality_sums *sums) {
    double auc = quality_of_sums(sums).auc;
    if (!isnan(auc))
        s->auc_bins[size_min((size_t)(auc * AUC_BINS + 1e-9), AUC_BINS - 1)]++;
    size_t place = s->kept;
    while (place > 0 && s->largest[place - 1].sums.examples < sums->examples)
        place--;
    if (place == GROUPS_KEPT)
        return;
    s->kept = size_min(s->kept + 1, GROUPS_KEPT);
    memmove(&s->largest[place + 1], &s->largest[place], (s->kept - 1 - place) * sizeof *s->largest);
    s->largest[place] = (kept_group){id, .sums = *sums};
}

/* A long name is cut between two characters. */
static void set_name(kept_group *g, span name) {
    size_t size = name.size;
    if (name.size > GROUP_NAME_BYTES)
        for (size = 0; size + 4 <= GROUP_NAME_BYTES;)
            size += size_max(text_character_size(span_after(name, size)), 1);
    char *end = mempcpy(g->name, name.data, size);
    g->name_size = (size_t)(stpcpy(end, size < name.size ? "..." : "") - g->name);
}

static int compare_ids(const void *left, const void *right) {
    uint64_t a = (*(kept_group *const *)left)->id, b = (*(kept_group *const *)right)->id;
    return (a > b) - (a < b);
}

bool group_survey_name_largest(group_survey *s, error *err) {
    kept_group *by_id[GROUPS_KEPT];
    for (size_t i = 0; i < s->kept; i++)
        by_id[i] = &s->largest[i];
    qsort(by_id, s->kept, sizeof *by_id, compare_ids);
    for (size_t named = 0; named < s->kept;) {
        const sort_record *record;
        if (!sorter_next(s->names, &record, err))
            return false;
        if (!record)
            break;
        if (record->key == by_id[named]->id)
            set_name(by_id[named++], record->value);
    }
    return true;
}

void group_survey_free(group_survey *s) {
    sorter_destroy(s->names);
}
