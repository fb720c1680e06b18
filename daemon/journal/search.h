/* Finding places in the journal. Times are in milliseconds since 1970. */
#pragma once

#include "daemon/journal/journal.h"

/* The first held record that was appended at or after `time`, or else the end. */
bool journal_record_at(journal *j, uint64_t time, uint64_t *record, error *err);

/* Where journal_record_at's record starts. ERROR_PRECONDITION if any event since was trimmed. */
bool journal_position_since(journal *j, uint64_t time, journal_position *position, error *err);

/* Moves back by whole records, until they hold `labels` final labels or the journal begins. */
bool journal_step_back(journal *j, journal_position *position, uint64_t labels, error *err);

/* The oldest record that `record` or a later one refers to. ERROR_PRECONDITION if not held. */
bool journal_reach_of(journal *j, uint64_t record, uint64_t *reach, error *err);

/* Sets the ERROR_PRECONDITION for a range that has been trimmed, and returns false. */
bool journal_refuse_trimmed(journal *j, error *err);

/* When the first example from `position` on was appended; 0 if there is none. */
bool journal_waiting_since(journal *j, journal_position position, uint64_t *time, error *err);

/* When a record was appended. */
bool journal_time_of(journal *j, uint64_t record, uint64_t *time, error *err);
