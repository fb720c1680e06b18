#include "daemon/learning/examples/sieve.h"

#include "daemon/learning/examples/forget_scope.h"
#include "daemon/learning/examples/source.h"
#include "model/features/list_text.h"

#define USUAL_SEPARATOR "|"

/* The columns that all requests with the same names reach. */
typedef struct {
    span names;   /* the requests' own */
    span columns; /* `names`, and those of the model's features that share a table with one */
} forgotten_scope;

typedef struct {
    uint64_t id;
    uint64_t end_record; /* of its request */
    uint32_t scope;
    bool is_verbatim; /* or else merged */
} forgotten_entry;

/* Where an id was seen, and how it was read. */
typedef struct {
    uint64_t record;
    span column_name;
    bool is_verbatim;
} id_source;

struct sieve {
    const model_settings *settings;
    value_rules rules[2]; /* by is_verbatim */

    uint64_t end_record; /* the latest of any request */
    arena names;
    ARRAY(forgotten_scope) scopes;
    ARRAY(forgotten_entry) entries;
    bool is_sorted;

    example_place judged; /* the event that `caught` is about */
    ARRAY(bool) caught;   /* by example: whether it holds a forgotten id */
    event_source source;
};

sieve *sieve_create(const model_settings *settings, journal *j, error *err) {
    sieve *s = memory_zeroed(1, sizeof *s, err);
    if (s)
        *s = (sieve){.settings = settings,
                     .rules = {forgotten_id_rules(false), forgotten_id_rules(true)},
                     .judged = NO_EVENT,
                     .source = event_source_for(j)};
    return s;
}

void sieve_destroy(sieve *s) {
    if (!s)
        return;
    arena_free(&s->names);
    free(s->scopes.items);
    free(s->entries.items);
    event_source_free(&s->source);
    free(s->caught.items);
    free(s);
}

void sieve_clear(sieve *s) {
    arena_reset(&s->names);
    s->scopes.count = s->entries.count = s->end_record = 0;
}

static bool append_names(span *names, span more, arena *memory, error *err) {
    char *both = arena_allocate(memory, names->size + more.size, 1, err);
    if (both)
        memcpy(mempcpy(both, names->data, names->size), more.data, more.size);
    *names = (span){both, names->size + more.size};
    return both != NULL;
}

static bool add_scope(sieve *s, span names, error *err) {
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

bool sieve_add(sieve *s, const forget_request *r, error *err) {
    s->judged = NO_EVENT;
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

static const forgotten_entry *first_from(const sieve *s, uint64_t id) {
    assert(s->is_sorted);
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

static bool reaches_column(const sieve *s, span column_name) {
    for (size_t i = 0; i < s->scopes.count; i++)
        if (forget_scope_has(s->scopes.items[i].columns, column_name))
            return true;
    return false;
}

/* Whether a request that came after the source's record has the id. */
static bool is_forgotten(sieve *s, id_source source, uint64_t id) {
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

/* The search through one column of one record. */
typedef struct {
    sieve *sieve;
    id_source source;
    const char *separator; /* NULL if a text is one id */
    bool found;
} search;

/* A column that the daemon did not know was never checked, so a value may be no id. */
static void look_at_id(search *q, const column *c, size_t index) {
    uint64_t id;
    bool present;
    error no_id;
    if (value_as_id(&q->sieve->rules[q->source.is_verbatim], c, index, &id, &present, &no_id))
        q->found |= present && is_forgotten(q->sieve, q->source, id);
}

static bool look_at_piece(void *context, span text, span weight, error *err) {
    (void)weight;
    (void)err;
    token piece = token_of(text);
    look_at_id(context, &(column){.kind = VALUES_TOKENS, .tokens = &piece, .count = 1}, 0);
    return true;
}

static bool look_at_value(search *q, const column *c, size_t index, error *err) {
    look_at_id(q, c, index);
    if (!q->separator || c->kind != VALUES_TOKENS)
        return true;
    list_reader reader = {span_of(q->separator), &q->sieve->source.memory, look_at_piece, q};
    span text = token_text(c->tokens[index]);
    return list_text_is_one_value(text, reader.separator) || list_text_split(&reader, text, err) ||
           err->kind == ERROR_INVALID;
}

static const feature_settings *feature_of_column(const model_settings *settings, span name) {
    const feature_settings *found = NULL;
    for (size_t i = 0; i < settings->features.count; i++) {
        const feature_settings *f = &settings->features.items[i];
        if (feature_is_given_ids(f) &&
            (found ? span_is(name, f->name) : span_is_any_case(name, f->name)))
            found = f;
    }
    return found;
}

/* A column that the model lacks is read as a list with the default settings would be. */
static search search_of(sieve *s, uint64_t record, span name) {
    const feature_settings *f = feature_of_column(s->settings, name);
    search q = {s, {.record = record, .column_name = name}, .separator = USUAL_SEPARATOR};
    if (f) {
        q.source.is_verbatim = feature_reads_verbatim(&s->settings->data, f);
        q.separator = feature_is_list(f) ? f->separator : NULL;
    }
    return q;
}

/* An unchecked column may have any shape. */
static bool judge_column(sieve *s, uint64_t record, const column *c, error *err) {
    search q = search_of(s, record, c->name);
    size_t at = 0;
    for (size_t i = 0; i < s->caught.count; i++) {
        if (i == 0 || !c->shared) {
            size_t length = c->length_count == 0 ? 1 : i < c->length_count ? c->lengths[i] : 0;
            q.found = false;
            for (size_t end = size_min(at + length, c->count); at < end; at++)
                if (!look_at_value(&q, c, at, err))
                    return false;
        }
        s->caught.items[i] |= q.found;
    }
    return true;
}

static bool judge_event(sieve *s, uint64_t record, const columns *event, error *err) {
    if (!array_reserve(&s->caught, event->count, err))
        return false;
    s->caught.count = event->count;
    memset(s->caught.items, 0, event->count * sizeof(bool));
    for (const column *c = event->features; c < event->features + event->feature_count; c++)
        if (reaches_column(s, c->name) && !judge_column(s, record, c, err))
            return false;
    return true;
}

/* An event that cannot be decoded has no examples here. Whoever reads it next tells why. */
static bool judge_passage(sieve *s, const passage *p, error *err) {
    s->caught.count = 0;
    bool ok = event_source_decode(&s->source, p, err)
                  ? judge_event(s, place_record(p->event), &s->source.event.examples, err)
                  : err->kind == ERROR_INVALID;
    s->judged = ok ? p->event : NO_EVENT;
    return ok;
}

bool sieve_sift(sieve *s, passage *p, error *err) {
    uint64_t record = place_record(p->first.place);
    uint32_t first = passage_offset_in_event(p);
    if (p->kind != PASSAGE_EXAMPLES || record >= s->end_record)
        return true;
    if (p->event != s->judged && !judge_passage(s, p, err))
        return false;
    if (first + p->rows > s->caught.count) {
        /* A reader may have these examples from intake, and would not notice the damage. */
        p->kind = s->source.record.kind == RECORD_DAMAGED ? PASSAGE_DAMAGED : p->kind;
        return true;
    }
    const bool *fates = s->caught.items + first, *other = memchr(fates, !fates[0], p->rows);
    p->rows = other ? (uint32_t)(other - fates) : p->rows;
    p->kind = fates[0] ? PASSAGE_LEFT_OUT : PASSAGE_EXAMPLES;
    return true;
}
