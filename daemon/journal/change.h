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
    journal_summary summary; /* as it will be */
    journal_limits limits;
    bool tries_the_disk; /* it writes even if it changes nothing */
} journal_change;

/* Waits for any other change. Finish it on the same thread, even if this fails. */
bool journal_begin(journal *j, journal_change *c, error *err);

/* Commits if `ok`, and says whether it did: then all of it survives a crash, and else none. */
bool journal_finish(journal_change *c, bool ok, error *err);

/* Sets the limits for the rest of the change, too. */
bool journal_trim(journal_change *c, journal_limits limits, error *err);

static inline bool journal_is_full(const journal_change *c) {
    return c->summary.bytes >= c->limits.size;
}

/* A batch that brings no feedback is never refused, and nor is a record alone. */
bool journal_add_batch(journal_change *c, journal_batch *batch, error *err);
bool journal_add(journal_change *c, journal_record *record, error *err);

/* One whole change: trims, and adds the list of batches. */
bool journal_append(journal *j, journal_batch *batches, journal_limits limits, error *err);
