/* Verifying all that the journal holds, a stretch at a time. A place is a stage in its top bits,
 * and below them the number at which that stage goes on. */
#include "daemon/journal/forgotten.h"
#include "daemon/journal/internal.h"
#include "daemon/journal/join.h"
#include "daemon/journal/join_pieces.h"

enum { STRETCH_BYTES = 1 << 20, LEAST_BYTES_OF_AN_ENTRY = 64, STAGE_SHIFT = 60 };

typedef struct {
    journal *journal;
    transaction t;
    uint64_t next; /* NO_RECORD once the stage is done */
    size_t bytes;
    bool lacks_batch_id;
} stretch;

static bool has_room(const stretch *s) {
    return s->bytes < STRETCH_BYTES && s->next != NO_RECORD;
}

static bool scrub_small_table(stretch *s, journal_table table, error *err) {
    s->next = NO_RECORD;
    return tallied_verify(s->journal, &s->t, table, err);
}

static bool scrub_forgotten(stretch *s, journal_table table, error *err) {
    (void)table;
    arena memory = {0};
    bool ok = true;
    for (forget_request r; ok && has_room(s); arena_reset(&memory)) {
        ok = forgotten_next(s->journal, s->next, &memory, &r, err);
        s->next = !ok || r.number == NO_RECORD ? NO_RECORD : r.number + 1;
        s->bytes += memory.used + LEAST_BYTES_OF_AN_ENTRY;
    }
    arena_free(&memory);
    return ok;
}

static bool scrub_pieces(stretch *s, journal_table table, error *err) {
    (void)table;
    uint64_t first, end;
    if (!join_find_stored(s->journal, &s->t, &first, &end, err))
        return false;
    span entries;
    for (s->next = size_max(s->next, first); s->next < end && has_room(s);) {
        if (!join_piece_get(s->journal, &s->t, s->next, &entries, err))
            return false;
        s->next += entries.size / sizeof(join_entry);
        s->bytes += size_max(entries.size, LEAST_BYTES_OF_AN_ENTRY);
    }
    s->next = s->next < end ? s->next : NO_RECORD;
    return true;
}

/* The batch ids are verified here too, each by its record. */
static bool scrub_records(stretch *s, journal_table table, error *err) {
    (void)table;
    journal *j = s->journal;
    journal_summary held;
    if (!journal_get_summary(j, &s->t, &held, err))
        return false;
    for (s->next = size_max(s->next, held.first); s->next < held.end && has_room(s); s->next++) {
        journal_record r;
        span listed = numbered_key(&s->next);
        if (!journal_get(j, &s->t, &held, s->next, &r, err) ||
            (hash_is_set(r.batch_hash) &&
             !table_get(&s->t, j->tables[TABLE_BATCHES], hash_key(&r.batch_hash), &listed, err)))
            return false;
        s->lacks_batch_id |= !listed.data;
        s->bytes += size_max(r.bytes, LEAST_BYTES_OF_AN_ENTRY);
    }
    s->next = s->next < held.end ? s->next : NO_RECORD;
    return true;
}

static const struct {
    journal_table table;
    bool (*scrub)(stretch *s, journal_table table, error *err);
} stages[] = {
    {TABLE_STATE, scrub_small_table}, {TABLE_CURSORS, scrub_small_table},
    {TABLE_MARKS, scrub_small_table}, {TABLE_FORGOTTEN, scrub_forgotten},
    {TABLE_PIECES, scrub_pieces},     {TABLE_RECORDS, scrub_records},
};

static bool scrub_stage(stretch *s, size_t stage, error *err) {
    bool ok = transaction_read(&s->t, s->journal->db, err) &&
              stages[stage].scrub(s, stages[stage].table, err);
    transaction_end(&s->t);
    if (!ok && err->code == CODE_DAMAGED) {
        damage_note_table(s->journal, stages[stage].table, err);
        s->next = NO_RECORD;
    }
    return ok && (!s->lacks_batch_id || damage_mend_batch_ids(s->journal, err));
}

bool journal_scrub(journal *j, uint64_t *place, bool *ended, error *err) {
    assert(journal_summarize(j).format == JOURNAL_FORMAT);
    uint64_t stage = *place >> STAGE_SHIFT;
    stretch s = {j, .next = *place - (stage << STAGE_SHIFT)};
    bool ok = true;
    while (ok && stage < COUNT_OF(stages) && has_room(&s)) {
        ok = scrub_stage(&s, stage, err);
        if (s.next == NO_RECORD) {
            stage++;
            s.next = 0;
        }
    }
    *ended = stage >= COUNT_OF(stages);
    *place = stage << STAGE_SHIFT | s.next;
    return ok;
}
