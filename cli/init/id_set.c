#include "cli/init/id_set.h"

bool id_set_add(id_set *set, uint64_t id, error *err) {
    if (!array_reserve(set, set->count + 1, err))
        return false;
    set->items[set->count++] = id;
    return true;
}

static int compare_ids(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void id_set_close(id_set *set) {
    if (set->count < 2)
        return;
    qsort(set->items, set->count, sizeof *set->items, compare_ids);
    size_t kept = 1;
    for (size_t i = 1; i < set->count; i++)
        if (set->items[i] != set->items[kept - 1])
            set->items[kept++] = set->items[i];
    set->count = kept;
}

size_t id_set_shared(const id_set *a, const id_set *b) {
    size_t shared = 0;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        int order = compare_ids(&a->items[i], &b->items[j]);
        shared += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    return shared;
}
