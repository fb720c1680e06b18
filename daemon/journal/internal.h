/* The journal's file, for the few that read and write its tables.
 *
 *     records   a number -> a record_header, what its flags announce, and the payload
 *     batches   the hash of each batch id in the records
 *     cursors   the hash of a stream's key -> its cursor
 *     marks     a number -> a mark_header, and the mark's two texts
 *     forgotten the number of a mark -> its request to forget, which outlives it
 *     sightings the number of a piece's first join entry -> the join entries of one change
 *     state     "summary", the join's "join", and during a swap its marks' "proposal"
 *
 * Format 2 added SAMPLED. Format 3 added REACHES, the join's records, the last five members of the
 * summary, and the tables "marks" and "sightings". Format 4 added FROM_ENTRY. Format 5 added the
 * table of what is forgotten, and MARK_FORGET_LISTED. Older records stay as they are. */
#pragma once

#include "base/hash.h"
#include "daemon/journal/change.h"
#include "daemon/journal/marks.h"

#include <pthread.h>

/* Flags in a header's kind, for what comes before the payload, in this order. */
enum {
    SAMPLED = 1 << 16,    /* the negative sample rate, a double */
    REACHES = 1 << 17,    /* the record's `reach` */
    FROM_ENTRY = 1 << 18, /* a stream_id */
};

enum { FIRST_FORMAT_WITH_MARKS = 3, FIRST_FORMAT_WITH_FORGOTTEN = 5, JOURNAL_FORMAT = 5 };

typedef struct {
    uint32_t kind, examples;
    uint64_t time;
    hash128 batch; /* zeros for none */
} record_header;
static_assert(sizeof(record_header) == 32, "it is stored");

typedef struct {
    uint64_t needed_until; /* the mark is trimmed with this record */
    uint32_t kind, keeps_settings;
    journal_position at, from;
    uint64_t record;
} mark_header;
static_assert(sizeof(mark_header) == 88, "it is stored");

struct journal {
    database *db;
    table_handle records, batches, cursors, marks, forgotten, join_entries, state;
    pthread_mutex_t changing; /* held through a change; guards `pin` */
    uint64_t pin;
    pthread_mutex_t lock; /* guards the summary */
    journal_summary summary;
};

static inline span hash_key(const hash128 *hash) {
    return (span){(const char *)hash, sizeof *hash};
}

/* As journal_read, in a transaction that is open. `header` may be NULL. */
bool journal_get(journal *j, transaction *t, uint64_t number, journal_record *record,
                 record_header *header, error *err);

bool journal_put_summary(journal *j, transaction *t, const journal_summary *summary, error *err);

bool journal_put_mark(journal_change *c, const mark *m, error *err);

/* The mark's texts are copied into the arena. */
bool journal_unpack_mark(uint64_t number, span stored, arena *texts, mark *m, error *err);

/* Fills the new table of what is forgotten, from the marks of an earlier format. */
bool journal_list_marked_forgets(journal *j, transaction *t, error *err);
