/* Records as they are stored, and what is read in place of a damaged one. */
#include "daemon/journal/internal.h"

#include "base/clock.h"

#include <inttypes.h>

/* Flags in a header's kind, for what comes before the payload, in this order. */
enum {
    SAMPLED = 1 << 16,    /* the negative sample rate, a double */
    REACHES = 1 << 17,    /* the record's `reach` */
    FROM_ENTRY = 1 << 18, /* a stream_id, and for a pack its `last_entry` too */
};

/* The running totals tell how much the damaged records before this one held. */
typedef struct {
    uint64_t checksum; /* of all that follows */
    uint64_t bytes;    /* so that a wrong size in LMDB's page is not trusted to read by */
    uint64_t examples_before, bytes_before;
} record_seal;
static_assert(sizeof(record_seal) == 32, "it is stored");

typedef struct {
    uint32_t kind, examples;
    uint64_t time;
    hash128 batch;
} record_header;
static_assert(sizeof(record_header) == 32, "it is stored");

static size_t rate_bytes(const journal_record *r) {
    return r->negative_sample_rate > 0 && r->negative_sample_rate < 1 ? sizeof(double) : 0;
}

static size_t reach_bytes(const journal_record *r) {
    return r->reach < r->number ? sizeof r->reach : 0;
}

static size_t entry_bytes(const journal_record *r) {
    return stream_id_is_set(r->entry) ? sizeof r->entry : 0;
}

static size_t last_entry_bytes(const journal_record *r) {
    return r->kind == RECORD_JSON_PACK ? entry_bytes(r) : 0;
}

size_t journal_record_bytes(const journal_record *r) {
    return sizeof(record_seal) + sizeof(record_header) + rate_bytes(r) + reach_bytes(r) +
           entry_bytes(r) + last_entry_bytes(r) + r->payload.size;
}

static uint64_t checksum_of(uint64_t number, span stored) {
    return journal_checksum(TABLE_RECORDS, numbered_key(&number),
                            span_after(stored, sizeof(uint64_t)));
}

bool journal_put_record(journal_change *c, journal_record *r, error *err) {
    assert(r->kind < RECORD_DAMAGED && r->reach <= r->number);
    journal_summary *s = &c->summary;
    uint32_t flags = (rate_bytes(r) > 0 ? SAMPLED : 0) | (reach_bytes(r) > 0 ? REACHES : 0) |
                     (entry_bytes(r) > 0 ? FROM_ENTRY : 0);
    record_seal seal = {0, journal_record_bytes(r), s->examples, s->bytes_sealed};
    record_header header = {r->kind | flags, r->examples, c->limits.now, r->batch_hash};
    char *start = table_reserve(&c->t, c->journal->tables[TABLE_RECORDS], numbered_key(&r->number),
                                seal.bytes, true, err);
    if (!start)
        return false;
    char *place = mempcpy(start, &seal, sizeof seal);
    place = mempcpy(place, &header, sizeof header);
    place = mempcpy(place, &r->negative_sample_rate, rate_bytes(r));
    place = mempcpy(place, &r->reach, reach_bytes(r));
    place = mempcpy(place, &r->entry, entry_bytes(r));
    place = mempcpy(place, &r->last_entry, last_entry_bytes(r));
    if (r->payload.size > 0)
        memcpy(place, r->payload.data, r->payload.size);
    seal.checksum = checksum_of(r->number, (span){start, seal.bytes});
    memcpy(start, &seal.checksum, sizeof seal.checksum);
    s->bytes += seal.bytes;
    s->bytes_sealed += seal.bytes;
    s->examples += r->examples;
    return true;
}

static bool take_seal(span *stored, journal_record *r) {
    span whole = *stored;
    record_seal seal;
    if (!span_take(stored, &seal, sizeof seal) || seal.bytes != whole.size ||
        seal.checksum != checksum_of(r->number, whole))
        return false;
    r->examples_before = seal.examples_before;
    r->bytes_before = seal.bytes_before;
    return true;
}

static bool take_header(span *stored, journal_record *r) {
    record_header h;
    if (!span_take(stored, &h, sizeof h))
        return false;
    r->kind = h.kind & ~(uint32_t)(SAMPLED | REACHES | FROM_ENTRY);
    r->examples = h.examples;
    r->time = h.time;
    r->batch_hash = h.batch;
    bool ok =
        (!(h.kind & SAMPLED) || span_take(stored, &r->negative_sample_rate, sizeof(double))) &&
        (!(h.kind & REACHES) || span_take(stored, &r->reach, sizeof r->reach)) &&
        (!(h.kind & FROM_ENTRY) || span_take(stored, &r->entry, sizeof r->entry));
    r->last_entry = r->entry;
    return ok && span_take(stored, &r->last_entry, last_entry_bytes(r));
}

/* A record that is absent or unsound gets the kind RECORD_DAMAGED, and nothing else. */
static bool get_stored(journal *j, transaction *t, uint64_t number, journal_record *r, error *err) {
    *r = (journal_record){.number = number, .reach = number};
    if (!table_get(t, j->tables[TABLE_RECORDS], numbered_key(&number), &r->payload, err))
        return false;
    r->bytes = r->payload.size;
    if ((number >= j->sealed_from && !take_seal(&r->payload, r)) || !take_header(&r->payload, r))
        *r = (journal_record){RECORD_DAMAGED, .number = number};
    return true;
}

static bool find_run_start(journal *j, transaction *t, const journal_summary *held,
                           damaged_run *run, error *err) {
    for (; run->first > size_max(held->first, held->sealed_from); run->first--) {
        journal_record r;
        if (!get_stored(j, t, run->first - 1, &r, err))
            return false;
        if (r.kind != RECORD_DAMAGED) {
            run->examples_before = r.examples_before + r.examples;
            run->bytes_before = r.bytes_before + r.bytes;
            run->reach = r.reach;
            return true;
        }
    }
    bool is_oldest = run->first == held->first;
    run->examples_before = is_oldest ? held->examples_trimmed : held->examples_unsealed;
    run->bytes_before = is_oldest ? held->bytes_sealed - held->bytes : 0;
    run->reach = held->first;
    return true;
}

static bool find_run_end(journal *j, transaction *t, const journal_summary *held, damaged_run *run,
                         error *err) {
    for (; run->end < held->end; run->end++) {
        journal_record r;
        if (!get_stored(j, t, run->end, &r, err))
            return false;
        if (r.kind != RECORD_DAMAGED) {
            run->examples_after = r.examples_before;
            run->bytes_after = r.bytes_before;
            run->time = r.time;
            return true;
        }
    }
    run->examples_after = held->examples;
    run->bytes_after = held->bytes_sealed;
    run->time = clock_wall_ms();
    return true;
}

/* The last record of a run stands for all that the run held. */
static bool stand_in(journal *j, transaction *t, const journal_summary *held, journal_record *r,
                     error *err) {
    damaged_run run = {.first = r->number, .end = r->number + 1};
    if (!damage_find_run(j, r->number, &run) &&
        !(find_run_start(j, t, held, &run, err) && find_run_end(j, t, held, &run, err) &&
          damage_note_run(j, run, err)))
        return false;
    bool is_last = r->number + 1 == run.end;
    r->examples = is_last ? (uint32_t)(run.examples_after - run.examples_before) : 0;
    r->bytes = is_last ? run.bytes_after - run.bytes_before : 0;
    r->examples_before = run.examples_before;
    r->bytes_before = run.bytes_before;
    r->reach = size_max(run.reach, held->first);
    r->time = run.time;
    return true;
}

bool journal_get(journal *j, transaction *t, const journal_summary *held, uint64_t number,
                 journal_record *r, error *err) {
    journal_summary stored;
    if (!get_stored(j, t, number, r, err))
        return false;
    if (r->kind != RECORD_DAMAGED)
        return true;
    if (!held && !journal_get_summary(j, t, &stored, err))
        return false;
    held = held ? held : &stored;
    if (number < held->first)
        return fail(err, ERROR_NOT_FOUND, "%s no longer holds record %" PRIu64,
                    database_path(j->db), number);
    if (number < j->sealed_from || number >= held->end)
        return fail_damaged(err, "%s is damaged: it lacks record %" PRIu64, database_path(j->db),
                            number);
    return stand_in(j, t, held, r, err);
}

/* A damaged record may not be found by its key, or may be gone altogether. */
static bool delete_record(journal_change *c, const journal_record *r, error *err) {
    table_handle table = c->journal->tables[TABLE_RECORDS];
    uint64_t count;
    if (r->kind != RECORD_DAMAGED)
        return table_delete(&c->t, table, numbered_key(&r->number), err);
    return table_count(&c->t, table, &count, err) &&
           (count < c->summary.end - r->number || table_delete_first(&c->t, table, err));
}

bool journal_drop_record(journal_change *c, const journal_record *r, error *err) {
    journal_summary *s = &c->summary;
    assert(r->number == s->first);
    bool has_totals = r->number >= s->sealed_from;
    s->bytes = (has_totals ? s->bytes_sealed - r->bytes_before : s->bytes) - r->bytes;
    s->examples_trimmed = (has_totals ? r->examples_before : s->examples_trimmed) + r->examples;
    if (record_is_event(r->kind) || r->kind == RECORD_DAMAGED)
        s->whole_since = r->time + 1;
    s->first++;
    return delete_record(c, r, err) &&
           (!hash_is_set(r->batch_hash) ||
            tallied_delete(c, TABLE_BATCHES, hash_key(&r->batch_hash), err));
}
