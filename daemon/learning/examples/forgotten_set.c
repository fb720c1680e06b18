#include "daemon/learning/examples/forgotten_set.h"

#include "daemon/learning/examples/forget_scope.h"

void forgotten_set_clear(forgotten_set *s) {
    arena_reset(&s->names);
    s->scopes.count = s->entries.count = s->end_record = 0;
}

void forgotten_set_free(forgotten_set *s) {
    arena_free(&s->names);
    free(s->scopes.items);
    free(s->entries.items);
}

static bool append_names(span *names, span more, arena *memory, error *err) {
    char *both = arena_allocate(memory, names->size + more.size, 1, err);
    if (both)
        memcpy(mempcpy(both, names->data, names->size), more.data, more.size);
    *names = (span){both, names->size + more.size};
    return both != NULL;
}

static bool add_scope(forgotten_set *s, span names, error *err) {
    forgotten_scope added = {.names = {arena_copy(&s->names, names, err), names.size}};
    added.columns = added.names;
    if (!added.names.data || !array_reserve(&s->scopes, s->scopes.count + 1, err))
        return false;
    for (uint32_t table = 0; table < s->settings->tables.count; table++) {
        span sharing;
        if (forget_scope_feature(s->settings, names, table) &&
            !(forget_scope_names(s->settings, table, &s->names, &sharing, err) &&
              append_names(&added.columns, sharing, &s->names, err)))
            return false;
    }
    s->scopes.items[s->scopes.count++] = added;
    return true;
}

bool forgotten_set_add(forgotten_set *s, const forget_request *r, error *err) {
    uint32_t number = 0;
    while (number < s->scopes.count && !span_equal(s->scopes.items[number].names, r->names))
        number++;
    if ((number == s->scopes.count && !add_scope(s, r->names, err)) ||
        !array_reserve(&s->entries, s->entries.count + 2 * r->count, err))
        return false;
    for (const forgotten_id *id = r->ids; id < r->ids + r->count; id++) {
        s->entries.items[s->entries.count++] =
            (forgotten_entry){id->verbatim, r->end_record, number, true};
        s->entries.items[s->entries.count++] =
            (forgotten_entry){id->merged, r->end_record, number, false};
    }
    s->is_sorted = false;
    s->end_record = size_max(s->end_record, r->end_record);
    return true;
}

static int by_id(const void *first, const void *second) {
    uint64_t a = ((const forgotten_entry *)first)->id, b = ((const forgotten_entry *)second)->id;
    return (a > b) - (a < b);
}

static const forgotten_entry *first_from(const forgotten_set *s, uint64_t id) {
    size_t low = 0, high = s->entries.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (s->entries.items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return s->entries.items + low;
}

bool forgotten_set_reaches(const forgotten_set *s, span column_name) {
    for (size_t i = 0; i < s->scopes.count; i++)
        if (forget_scope_has(s->scopes.items[i].columns, column_name))
            return true;
    return false;
}

bool forgotten_set_has(forgotten_set *s, id_source source, uint64_t id) {
    if (!s->is_sorted && s->entries.count > 0)
        qsort(s->entries.items, s->entries.count, sizeof(forgotten_entry), by_id);
    s->is_sorted = true;
    const forgotten_entry *end = s->entries.items + s->entries.count;
    for (const forgotten_entry *e = first_from(s, id); e < end && e->id == id; e++)
        if (e->is_verbatim == source.is_verbatim && source.record < e->end_record &&
            forget_scope_has(s->scopes.items[e->scope].columns, source.column_name))
            return true;
    return false;
}
