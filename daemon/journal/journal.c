/* Opening the journal, and reading it. */
#include "daemon/journal/internal.h"

#include "base/clock.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

enum { TABLES = 7 };

bool journal_put_summary(journal *j, transaction *t, const journal_summary *summary, error *err) {
    return table_put(t, j->state, span_of("summary"), (span){(char *)summary, sizeof *summary},
                     err);
}

/* Gives all zeros for a new journal. */
static bool get_summary(journal *j, transaction *t, journal_summary *summary, error *err) {
    span stored;
    *summary = (journal_summary){0};
    if (!table_get(t, j->state, span_of("summary"), &stored, err))
        return false;
    if (stored.data)
        memcpy(summary, stored.data, size_min(stored.size, sizeof *summary));
    return true;
}

static bool explain_absence(journal *j, transaction *t, uint64_t number, error *err) {
    journal_summary now;
    if (!get_summary(j, t, &now, err))
        return false;
    if (number < now.first)
        return fail(err, ERROR_NOT_FOUND, "%s no longer holds record %" PRIu64,
                    database_path(j->db), number);
    return fail_damaged(err, "%s is damaged: it lacks record %" PRIu64, database_path(j->db),
                        number);
}

bool journal_get(journal *j, transaction *t, uint64_t number, journal_record *r,
                 record_header *header, error *err) {
    record_header own;
    header = header ? header : &own;
    *r = (journal_record){.number = number, .reach = number};
    if (!table_get(t, j->records, numbered_key(&number), &r->payload, err))
        return false;
    if (!span_take(&r->payload, header, sizeof *header) ||
        (header->kind & SAMPLED &&
         !span_take(&r->payload, &r->negative_sample_rate, sizeof(double))) ||
        (header->kind & REACHES && !span_take(&r->payload, &r->reach, sizeof r->reach)) ||
        (header->kind & FROM_ENTRY && !span_take(&r->payload, &r->entry, sizeof r->entry))) {
        explain_absence(j, t, number, err);
        return false;
    }
    r->kind = header->kind & ~(uint32_t)(SAMPLED | REACHES | FROM_ENTRY);
    r->examples = header->examples;
    r->time = header->time;
    return true;
}

/* Formats 1 and 2 do not note what was trimmed, so that is worked out from the held records. */
static bool derive_later_members(journal *j, transaction *t, journal_summary *s, error *err) {
    s->open_from = NO_RECORD;
    if (s->first == 0)
        return true;
    s->examples_trimmed = s->examples;
    s->whole_since = clock_wall_ms();
    for (uint64_t number = s->end; number-- > s->first;) {
        journal_record record;
        if (!journal_get(j, t, number, &record, NULL, err))
            return false;
        s->examples_trimmed -= record.examples;
        s->whole_since = record.time + 1;
    }
    return true;
}

/* A visitor does without the tables that an earlier format lacks. */
static bool open_later_tables(journal *j, transaction *t, bool raises, error *err) {
    bool has_marks = j->summary.format >= FIRST_FORMAT_WITH_MARKS;
    bool has_forgotten = j->summary.format >= FIRST_FORMAT_WITH_FORGOTTEN;
    if ((has_marks || raises) &&
        !(transaction_table(t, "marks", true, !has_marks, &j->marks, err) &&
          transaction_table(t, "sightings", true, !has_marks, &j->join_entries, err)))
        return false;
    return !(has_forgotten || raises) ||
           (transaction_table(t, "forgotten", true, !has_forgotten, &j->forgotten, err) &&
            (has_forgotten || journal_list_marked_forgets(j, t, err)));
}

static bool open_tables(journal *j, transaction *t, journal_mode mode, error *err) {
    journal_summary *s = &j->summary;
    bool create = mode == JOURNAL_CREATE;
    if (!transaction_table(t, "state", false, create, &j->state, err) || !get_summary(j, t, s, err))
        return false;
    if (s->format > JOURNAL_FORMAT)
        return fail(err, ERROR_FAILED,
                    "%s has format %" PRIu64 ", and this clickd reads up to format %d; upgrade it",
                    database_path(j->db), s->format, JOURNAL_FORMAT);
    bool raises = s->format < JOURNAL_FORMAT && mode != JOURNAL_VISIT;
    if (!transaction_table(t, "records", true, create, &j->records, err) ||
        !transaction_table(t, "batches", false, create, &j->batches, err) ||
        !transaction_table(t, "cursors", false, create, &j->cursors, err) ||
        (s->format < FIRST_FORMAT_WITH_MARKS && !derive_later_members(j, t, s, err)) ||
        !open_later_tables(j, t, raises, err))
        return false;
    if (!raises)
        return true;
    s->id = s->format == 0 ? hash_entropy() | 1 : s->id;
    s->format = JOURNAL_FORMAT;
    return journal_put_summary(j, t, s, err);
}

/* A visit too begins a writing transaction, so as to wait for an append that has begun. */
journal *journal_open(const char *path, journal_mode mode, error *err) {
    journal *j = memory_zeroed(1, sizeof *j, err);
    if (!j)
        return NULL;
    pthread_mutex_init(&j->changing, NULL);
    pthread_mutex_init(&j->lock, NULL);
    j->pin = NO_RECORD;
    j->db = database_open(path, mode == JOURNAL_CREATE ? DATABASE_CREATE : DATABASE_EXISTING,
                          TABLES, err);
    transaction t = {0};
    bool ok = j->db && transaction_write(&t, j->db, err) && open_tables(j, &t, mode, err);
    if (transaction_finish(&t, ok, err))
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
    free(j);
}

journal_summary journal_summarize(journal *j) {
    pthread_mutex_lock(&j->lock);
    journal_summary summary = j->summary;
    pthread_mutex_unlock(&j->lock);
    return summary;
}

bool journal_read(journal *j, transaction *t, uint64_t number, journal_record *record, error *err) {
    return transaction_read(t, j->db, err) && journal_get(j, t, number, record, NULL, err);
}

bool journal_find_start(journal *j, journal_position *start, error *err) {
    transaction t = {0};
    journal_summary now = {0};
    bool ok = transaction_read(&t, j->db, err) && get_summary(j, &t, &now, err) &&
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
              table_get(&t, j->cursors, hash_key(&name), &stored, err);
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
