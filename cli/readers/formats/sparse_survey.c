#include "cli/readers/formats/sparse_survey.h"

#include "cli/readers/text/words.h"

#include <math.h>

/* A dense entry is in one line of this many, at least. Sparse formats leave out each 0. */
enum { LINES_FOR_ONE = 10, MOST_DENSE = 1000 };

typedef struct surveyed_entry {
    span name, namespace_name;
    double value;
    bool is_word;
} surveyed_entry;

bool sparse_survey_add(sparse_survey *s, const sparse_line *line, error *err) {
    if (!array_reserve(&s->entries, s->entries.count + line->entries.count, err))
        return false;
    s->lines++;
    for (size_t i = 0; i < line->namespaces.count; i++) {
        const sparse_namespace *n = &line->namespaces.items[i];
        for (size_t at = n->first; at < n->end; at++) {
            const sparse_entry *e = &line->entries.items[at];
            s->entries.items[s->entries.count++] =
                (surveyed_entry){e->name, n->name, e->text.data ? e->value : 1, e->is_word};
        }
    }
    return true;
}

static int compare_entries(const void *left, const void *right) {
    const surveyed_entry *a = left, *b = right;
    int order = span_order(a->name, b->name);
    return order ? order : span_order(a->namespace_name, b->namespace_name);
}

/* A value that is always the same says only that the entry is there. */
static bool is_dense(const sparse_survey *s, const surveyed_entry *same, size_t count) {
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (same[i].is_word)
            return false;
        if (same[i].value != 0) {
            least = fmin(least, same[i].value);
            most = fmax(most, same[i].value);
        }
    }
    return count * LINES_FOR_ONE >= s->lines && least < most;
}

static bool is_ambiguous(const sparse_survey *s, span name, span namespace_name) {
    for (const surveyed_entry *e = s->entries.items; e < s->entries.items + s->entries.count; e++)
        if (span_equal(e->name, name) ? !span_equal(e->namespace_name, namespace_name)
                                      : span_is_any_case(e->namespace_name, name.data))
            return true;
    return false;
}

static bool add_dense(sparse_survey *s, const surveyed_entry *e, arena *memory, error *err) {
    span name = {arena_copy(memory, e->name, err), e->name.size};
    span namespace_name = {arena_copy(memory, e->namespace_name, err), e->namespace_name.size};
    if (!name.data || !namespace_name.data || !array_reserve(&s->dense, s->dense.count + 1, err))
        return false;
    s->dense.items[s->dense.count++] =
        (dense_entry){name, namespace_name, is_ambiguous(s, name, namespace_name)};
    return true;
}

bool sparse_survey_finish(sparse_survey *s, arena *memory, error *err) {
    surveyed_entry *all = s->entries.items;
    size_t count = s->entries.count;
    if (count > 1)
        qsort(all, count, sizeof *all, compare_entries);
    for (size_t first = 0, end = 0; first < count && s->dense.count < MOST_DENSE; first = end) {
        while (end < count && compare_entries(&all[first], &all[end]) == 0)
            end++;
        if (is_dense(s, all + first, end - first) && !add_dense(s, all + first, memory, err))
            return false;
    }
    return true;
}

void sparse_survey_free(sparse_survey *s) {
    free(s->entries.items);
    free(s->dense.items);
}
