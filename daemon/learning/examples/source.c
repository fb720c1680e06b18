#include "daemon/learning/examples/source.h"

#include "daemon/journal/packing.h"

event_source event_source_for(journal *j) {
    return (event_source){j, .record.number = NO_RECORD, .memory = event_arena()};
}

void event_source_free(event_source *s) {
    transaction_end(&s->reading);
    free(s->payload.items);
    arena_free(&s->memory);
}

/* A copy, so that a pack is verified once and holds no view of the file open. */
static bool copy_record(event_source *s, uint64_t number, error *err) {
    journal_record r;
    s->record.number = NO_RECORD;
    bool ok = journal_read(s->journal, &s->reading, number, &r, err) &&
              array_reserve(&s->payload, r.payload.size, err);
    if (ok && r.payload.size > 0)
        r.payload.data = memcpy(s->payload.items, r.payload.data, r.payload.size);
    transaction_pause(&s->reading);
    if (ok)
        s->record = r;
    return ok;
}

bool event_source_decode(event_source *s, const passage *p, error *err) {
    uint64_t number = place_record(p->event);
    if (s->record.number != number && !copy_record(s, number, err))
        return false;
    bool is_packed = s->record.kind == RECORD_JSON_PACK;
    record_kind kind = is_packed ? RECORD_JSON : s->record.kind;
    span bytes = is_packed ? packed_event(&s->record, place_offset(p->event)) : s->record.payload;
    s->json = kind == RECORD_JSON ? bytes : (span){0};
    arena_reset(&s->memory);
    return event_decode(kind, bytes, &s->memory, &s->event, err);
}
