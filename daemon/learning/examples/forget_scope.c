#include "daemon/learning/examples/forget_scope.h"

#include "model/features/derived_ids.h"

static bool takes_ids_from(const feature_settings *f, uint32_t table) {
    return feature_is_given_ids(f) && f->table_number == table;
}

bool forget_scope_names(const model_settings *s, uint32_t table, arena *memory, span *names,
                        error *err) {
    assert(table < s->tables.count);
    const feature_settings *end = s->features.items + s->features.count;
    const char *own = s->tables.items[table].name;
    size_t size = strlen(own) + 1;
    for (const feature_settings *f = s->features.items; f < end; f++)
        size += takes_ids_from(f, table) ? strlen(f->name) + 1 : 0;
    char *first = arena_allocate(memory, size, 1, err);
    if (!first)
        return false;
    char *next = stpcpy(first, own) + 1;
    for (const feature_settings *f = s->features.items; f < end; f++)
        if (takes_ids_from(f, table) && strcmp(f->name, own) != 0)
            next = stpcpy(next, f->name) + 1;
    *names = (span){first, (size_t)(next - first)};
    return true;
}

bool forget_scope_has(span names, span name) {
    for (const char *each; (each = forgotten_take_name(&names));)
        if (span_is_any_case(name, each))
            return true;
    return false;
}

const feature_settings *forget_scope_feature(const model_settings *s, span names, uint32_t table) {
    assert(table < s->tables.count);
    bool is_named = forget_scope_has(names, span_of(s->tables.items[table].name));
    for (size_t i = 0; i < s->features.count; i++) {
        const feature_settings *f = &s->features.items[i];
        if (takes_ids_from(f, table) && (is_named || forget_scope_has(names, span_of(f->name))))
            return f;
    }
    return NULL;
}

row_key forget_scope_key(const model_settings *s, const feature_settings *f, forgotten_id id) {
    uint64_t bits = feature_reads_verbatim(&s->data, f) ? id.verbatim : id.merged;
    uint32_t hash_size = s->tables.items[f->table_number].hash_size;
    return (row_key){hash_size > 0 ? hashed_id(bits, hash_size) : bits, f->table_number};
}
