/* Changing the journal: a transaction that trims it and appends to it. */
#pragma once

#include "daemon/journal/journal.h"

typedef struct {
    uint64_t size, age;
    uint64_t keep_from; /* a learner may start at this record, so all that it needs stays */
    uint64_t now;
} journal_limits;

typedef struct {
    journal *journal;
    transaction t;
    journal_summary summary; /* as it will be once the change is committed */
    journal_limits limits;
    bool must_write; /* even if the summary is the same */
} journal_change;

/* Waits for any other change to end. Call journal_finish on this thread, even after a failure. */
bool journal_begin(journal *j, journal_change *c, error *err);

/* Commits if `ok`, and returns whether it did. A crash keeps all of the change or none. */
bool journal_finish(journal_change *c, bool ok, error *err);

/* Drops the oldest records that exceed the limits, which then hold for the rest of the change. */
bool journal_trim(journal_change *c, journal_limits limits, error *err);

static inline bool journal_is_full(const journal_change *c) {
    return c->summary.bytes >= c->limits.size;
}

/* A full journal refuses a batch that brings feedback. It takes any other, and any one record. */
bool journal_add_batch(journal_change *c, journal_batch *batch, error *err);
bool journal_add(journal_change *c, journal_record *record, error *err);

/* One whole change: trims, and adds the list of batches. */
bool journal_append(journal *j, journal_batch *batches, journal_limits limits, error *err);
