/* Opening the journal, and reading it. */
#include "daemon/journal/internal.h"

#include "base/clock.h"
#include "base/lmdb/structure.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

/* Formats 1 and 2 do not note what was trimmed, so that is worked out from the held records. */
static bool derive_later_members(journal *j, transaction *t, journal_summary *s, error *err) {
    s->open_from = NO_RECORD;
    if (s->first == 0)
        return true;
    s->examples_trimmed = s->examples;
    s->whole_since = clock_wall_ms();
    for (uint64_t number = s->end; number-- > s->first;) {
        journal_record record;
        if (!journal_get(j, t, NULL, number, &record, err))
            return false;
        s->examples_trimmed -= record.examples;
        s->whole_since = record.time + 1;
    }
    return true;
}

static const struct {
    const char *name;
    bool is_numbered;
    uint64_t first_format;
} tables[JOURNAL_TABLES] = {
    [TABLE_STATE] = {"state", false, 1},
    [TABLE_CURSORS] = {"cursors", false, 1},
    [TABLE_MARKS] = {"marks", true, FIRST_FORMAT_WITH_MARKS},
    [TABLE_FORGOTTEN] = {"forgotten", true, FIRST_FORMAT_WITH_FORGOTTEN},
    [TABLE_BATCHES] = {"batches", false, 1},
    [TABLE_RECORDS] = {"records", true, 1},
    [TABLE_PIECES] = {"sightings", true, FIRST_FORMAT_WITH_MARKS},
};

static bool open_table(journal_change *c, journal_table table, bool create, error *err) {
    return transaction_table(&c->t, tables[table].name, tables[table].is_numbered, create,
                             &c->journal->tables[table], err);
}

/* A visitor does without the tables that an earlier format lacks. */
static bool open_other_tables(journal_change *c, journal_mode mode, error *err) {
    for (journal_table table = TABLE_STATE + 1; table < JOURNAL_TABLES; table++) {
        bool is_new = c->summary.format < tables[table].first_format;
        if (!(is_new && mode == JOURNAL_VISIT) && !open_table(c, table, is_new, err))
            return false;
    }
    return true;
}

static bool read_summary(journal_change *c, journal_mode mode, error *err) {
    journal_summary *s = &c->summary;
    const char *path = database_path(c->journal->db);
    if (!open_table(c, TABLE_STATE, mode == JOURNAL_CREATE, err) ||
        !journal_get_summary(c->journal, &c->t, s, err))
        return false;
    if (s->format > JOURNAL_FORMAT)
        return fail(err, ERROR_FAILED,
                    "%s has format %" PRIu64 ", and this clickd reads up to format %d; upgrade it",
                    path, s->format, JOURNAL_FORMAT);
    if (s->format == 0 && mode != JOURNAL_CREATE)
        return fail_damaged(err, "%s is damaged: it has no summary", path);
    return journal_check_is_latest(c, err);
}

/* Rewrites only the summary, so it needs a few pages of room whatever the journal holds. */
static bool raise_format(journal_change *c, error *err) {
    journal_summary *s = &c->summary;
    if (s->format < FIRST_FORMAT_WITH_FORGOTTEN && !journal_list_marked_forgets(c, err))
        return false;
    for (journal_table table = 0; table < TABLE_RECORDS; table++)
        if (!tallied_recount(c, table, err))
            return false;
    s->id = s->format == 0 ? hash_entropy() | 1 : s->id;
    s->format = JOURNAL_FORMAT;
    s->sealed_from = s->end;
    s->examples_unsealed = s->examples;
    return true;
}

static bool open_tables(journal_change *c, journal_mode mode, error *err) {
    journal *j = c->journal;
    journal_summary *s = &c->summary;
    j->sealed_from = NO_RECORD;
    if (!read_summary(c, mode, err) || !open_other_tables(c, mode, err) ||
        (s->format < FIRST_FORMAT_WITH_MARKS && !derive_later_members(j, &c->t, s, err)))
        return false;
    j->summary = *s;
    if (s->format < JOURNAL_FORMAT && mode != JOURNAL_VISIT && !raise_format(c, err))
        return false;
    if (s->format >= FIRST_FORMAT_WITH_CHECKSUMS)
        j->sealed_from = s->sealed_from;
    return true;
}

/* A visit too begins a writing transaction, so as to wait for an append that has begun. */
static bool open_file(journal *j, const char *path, journal_mode mode, error *err) {
    if (!structure_check_headers(path, err))
        return false;
    j->db = database_open(path, mode == JOURNAL_CREATE ? DATABASE_CREATE : DATABASE_EXISTING,
                          JOURNAL_TABLES, err);
    if (!j->db)
        return false;
    journal_change c;
    bool ok = journal_begin(j, &c, err) && structure_check(&c.t, err) && open_tables(&c, mode, err);
    return journal_finish(&c, ok, err);
}

/* A daemon must not begin to change tables that are damaged. */
static bool verify_tallies(journal *j, error *err) {
    transaction t = {0};
    bool ok = transaction_read(&t, j->db, err);
    for (journal_table table = 0; ok && table < TABLE_BATCHES; table++)
        ok = tallied_verify(j, &t, table, err);
    bool has_batch_ids = ok && tallied_verify(j, &t, TABLE_BATCHES, err);
    transaction_end(&t);
    return has_batch_ids || (ok && err->code == CODE_DAMAGED && damage_mend_batch_ids(j, err));
}

journal *journal_open(const char *path, journal_mode mode, error *err) {
    journal *j = memory_zeroed(1, sizeof *j, err);
    if (!j)
        return NULL;
    pthread_mutex_init(&j->changing, NULL);
    pthread_mutex_init(&j->lock, NULL);
    pthread_mutex_init(&j->forgotten.lock, NULL);
    j->pin = NO_RECORD;
    if (open_file(j, path, mode, err) && (mode == JOURNAL_VISIT || verify_tallies(j, err)))
        return j;
    journal_close(j);
    return NULL;
}

void journal_close(journal *j) {
    if (!j)
        return;
    database_close(j->db);
    pthread_mutex_destroy(&j->changing);
    pthread_mutex_destroy(&j->lock);
    pthread_mutex_destroy(&j->forgotten.lock);
    free(j->forgotten.requests.items);
    free(j->damage.runs.items);
    free(j);
}

journal_summary journal_summarize(journal *j) {
    pthread_mutex_lock(&j->lock);
    journal_summary summary = j->summary;
    pthread_mutex_unlock(&j->lock);
    return summary;
}

bool journal_read(journal *j, transaction *t, uint64_t number, journal_record *record, error *err) {
    return transaction_read(t, j->db, err) && journal_get(j, t, NULL, number, record, err);
}

bool journal_find_start(journal *j, journal_position *start, error *err) {
    transaction t = {0};
    journal_summary now = {0};
    bool ok = transaction_read(&t, j->db, err) && journal_get_summary(j, &t, &now, err) &&
              (now.format >= FIRST_FORMAT_WITH_MARKS || derive_later_members(j, &t, &now, err));
    transaction_end(&t);
    *start = journal_start_of(now);
    return ok;
}

bool journal_stream_cursor(journal *j, const char *stream, stream_cursor *cursor, error *err) {
    hash128 name = hash_bytes_128(stream, strlen(stream), 0);
    transaction t = {0};
    span stored;
    bool ok = transaction_read(&t, j->db, err) &&
              tallied_get(j, &t, TABLE_CURSORS, hash_key(&name), &stored, err);
    *cursor = (stream_cursor){.text = "0-0"};
    if (ok && stored.data) {
        char both[sizeof *cursor] = "";
        memcpy(both, stored.data, size_min(stored.size, sizeof both - 1));
        sscanf(both, "%47s %47s", cursor->text, cursor->first);
    }
    transaction_end(&t);
    return ok;
}

bool journal_pin(journal *j, uint64_t record) {
    pthread_mutex_lock(&j->changing);
    bool held = record >= j->summary.first;
    j->pin = held ? record : NO_RECORD;
    pthread_mutex_unlock(&j->changing);
    return held;
}
