#include "daemon/journal/search.h"

#include "base/memory.h"
#include "base/time_text.h"
#include "daemon/journal/joined_label.h"

enum { MOST_RECORDS_FOR_A_STATUS = 10000 };

/* Reads a record, whose payload is no longer valid on return. */
static bool peek(journal *j, uint64_t number, journal_record *record, error *err) {
    transaction t = {0};
    bool ok = journal_read(j, &t, number, record, err);
    transaction_end(&t);
    return ok;
}

bool journal_time_of(journal *j, uint64_t number, uint64_t *time, error *err) {
    journal_record record = {0};
    bool ok = peek(j, number, &record, err);
    *time = record.time;
    return ok;
}

/* A record that is trimmed meanwhile was older than those that are left. */
bool journal_record_at(journal *j, uint64_t time, uint64_t *record, error *err) {
    journal_summary held = journal_summarize(j);
    uint64_t low = held.first, high = held.end;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2, then;
        bool found = journal_time_of(j, middle, &then, err);
        if (!found && err->kind != ERROR_NOT_FOUND)
            return false;
        if (found && then >= time)
            high = middle;
        else
            low = middle + 1;
    }
    *record = low;
    return true;
}

bool journal_refuse_trimmed(journal *j, error *err) {
    return fail(err, ERROR_PRECONDITION,
                "the journal no longer holds all of that: it begins at %s (feedback.journal_age "
                "and feedback.journal_size set how much it keeps)",
                time_format(journal_summarize(j).whole_since).text);
}

static uint64_t final_labels(const journal_record *r) {
    if (r->kind != RECORD_LABELS && r->kind != RECORD_OUTCOMES)
        return r->examples;
    uint64_t count = 0;
    for (size_t i = 0; i < joined_label_count(r->payload); i++)
        count += !joined_label_at(r->payload, i).interim;
    return count;
}

/* Among damaged records, only the start of their run is known exactly. */
static uint64_t examples_before(const journal_record *r, uint64_t after, uint64_t passed) {
    return r->kind == RECORD_DAMAGED ? r->examples_before : after - passed;
}

static bool go_back(journal *j, journal_position *p, uint64_t to, uint64_t labels, error *err) {
    transaction t = {0};
    bool ok = true;
    for (uint64_t passed = 0; ok && p->record > to && passed < labels;) {
        journal_record record;
        ok = journal_read(j, &t, p->record - 1, &record, err);
        if (ok) {
            passed += final_labels(&record);
            p->examples = examples_before(&record, p->examples, record.examples);
            p->record--;
        }
        transaction_pause(&t);
    }
    transaction_end(&t);
    return ok || err->kind == ERROR_NOT_FOUND;
}

bool journal_position_since(journal *j, uint64_t time, journal_position *position, error *err) {
    uint64_t record;
    *position = journal_end_of(journal_summarize(j));
    if (!journal_record_at(j, time, &record, err))
        return false;
    journal_summary held = journal_summarize(j);
    if (record <= held.first)
        *position = journal_start_of(held);
    else if (record > position->record)
        *position = journal_end_of(held);
    return go_back(j, position, record, UINT64_MAX, err) &&
           ((position->record == record && time >= journal_summarize(j).whole_since) ||
            journal_refuse_trimmed(j, err));
}

bool journal_step_back(journal *j, journal_position *position, uint64_t labels, error *err) {
    journal_record own;
    if (position->offset > 0) {
        if (!peek(j, position->record, &own, err))
            return false;
        position->examples =
            examples_before(&own, position->examples, size_min(position->offset, own.examples));
        position->offset = 0;
    }
    return go_back(j, position, journal_summarize(j).first, labels, err);
}

bool journal_reach_of(journal *j, uint64_t record, uint64_t *reach, error *err) {
    journal_summary held = journal_summarize(j);
    journal_record next = {.reach = size_min(held.open_from, held.end)};
    if (record > held.end)
        return fail(err, ERROR_PRECONDITION,
                    "it lies past the journal's end; is the state folder from an older backup?");
    if (record < held.end && !peek(j, record, &next, err))
        return err->kind == ERROR_NOT_FOUND && journal_refuse_trimmed(j, err);
    *reach = next.reach;
    return true;
}

/* If very many records have only impressions, gives the time of the last that it looked at. */
bool journal_waiting_since(journal *j, journal_position position, uint64_t *time, error *err) {
    journal_summary held = journal_summarize(j);
    uint64_t end = size_min(held.end, position.record + MOST_RECORDS_FOR_A_STATUS);
    journal_record record = {0};
    transaction t = {0};
    bool ok = true;
    for (uint64_t number = position.record;
         ok && position.examples < held.examples && record.examples == 0 && number < end;
         number++) {
        ok = journal_read(j, &t, number, &record, err);
        transaction_pause(&t);
    }
    transaction_end(&t);
    *time = record.time;
    return ok || err->kind == ERROR_NOT_FOUND;
}
