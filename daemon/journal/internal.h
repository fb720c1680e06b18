/* The journal's file, for the few that read and write its tables.
 *
 *     records   a number -> a record_header, what its flags announce, and the payload
 *     batches   the hash of each batch id in the records
 *     cursors   the hash of a stream's key -> its cursor
 *     marks     a number -> a mark_header, and the mark's two texts
 *     sightings the join's own
 *     state     "summary", the join's "join", and during a swap its marks' "proposal"
 *
 * Format 2 added SAMPLED. Format 3 added REACHES, the join's records, the last five members of the
 * summary, and the tables of marks and sightings. Format 4 added FROM_ENTRY, and a
 * journal has it only from its first such record on. Older records stay as they are. */
#pragma once

#include "base/hash.h"
#include "daemon/journal/change.h"

#include <pthread.h>

/* Flags in a header's kind, for what comes before the payload, in this order. */
enum {
    SAMPLED = 1 << 16, /* the negative sample rate, a double */
    REACHES = 1 << 17,
    FROM_ENTRY = 1 << 18, /* a stream_id */
};

enum { USUAL_JOURNAL_FORMAT = 3, NEWEST_JOURNAL_FORMAT = 4 };

typedef struct {
    uint32_t kind, rows;
    uint64_t time;
    hash128 batch; /* zeros for none */
} record_header;

typedef struct {
    uint64_t needed_until; /* it goes when this record does */
    uint32_t kind, keeps_settings;
    journal_position at, from;
    uint64_t record;
} mark_header;

struct journal {
    database *db;
    table_handle records, batches, cursors, marks, sightings, state;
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
