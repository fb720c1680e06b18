/* The journal's file, for the few that read and write its tables.
 *
 *     records   a number -> a record_seal, a record_header, what its flags announce, the payload
 *     batches   the hash of each batch id in the records
 *     cursors   the hash of a stream's key -> its cursor
 *     marks     a number -> a mark_header, and the mark's two texts
 *     forgotten the number of a mark -> its request to forget, which outlives it
 *     sightings the number of a piece's first join entry -> one change's entries, and a checksum
 *     state     "summary" with a checksum, the join's "join", and in a swap its marks' "proposal"
 *
 * A checksum covers a table's number, a key and a value. Records and pieces are numbered without
 * gaps, so a missing one is noticed. The other tables are tallied: the summary holds the sum of the
 * checksums of all that they should hold, which also shows an entry that is missing or outdated.
 *
 * Format 2 added SAMPLED. Format 3 added REACHES, the join's records, the summary's members from
 * `examples_trimmed` on, and the tables "marks" and "sightings". Format 4 added FROM_ENTRY. Format
 * 5 added the table of what is forgotten, and MARK_FORGET_LISTED. Format 6 added RECORD_JSON_PACK,
 * all checksums, and the summary's members from `changes` on. Older records and pieces stay as they
 * are. */
#pragma once

#include "base/hash.h"
#include "daemon/journal/change.h"
#include "daemon/journal/marks.h"

#include <pthread.h>

enum {
    FIRST_FORMAT_WITH_MARKS = 3,
    FIRST_FORMAT_WITH_FORGOTTEN = 5,
    FIRST_FORMAT_WITH_CHECKSUMS = 6,
    JOURNAL_FORMAT = 6
};

/* Checksums depend on these values. The tallied tables come first. */
typedef enum {
    TABLE_STATE,
    TABLE_CURSORS,
    TABLE_MARKS,
    TABLE_FORGOTTEN,
    TABLE_BATCHES,
    TABLE_RECORDS,
    TABLE_PIECES,
    JOURNAL_TABLES
} journal_table;
static_assert((int)TABLE_RECORDS == TALLIED_TABLES, "the summary has a tally for each");

typedef struct {
    uint64_t needed_until; /* the mark is trimmed with this record */
    uint32_t kind, keeps_settings;
    journal_position at, from;
    uint64_t record;
} mark_header;
static_assert(sizeof(mark_header) == 88, "it is stored");

/* Damaged records in a row, and what the sound ones on either side tell of them. */
typedef struct {
    uint64_t first, end;
    uint64_t examples_before, examples_after, bytes_before, bytes_after;
    uint64_t reach, time;
} damaged_run;

typedef struct {
    ARRAY(damaged_run) runs;
    uint64_t count;
    unsigned counted_tables; /* a bit for each */
    error shown;
    uint64_t shown_until; /* the problem ends when the journal begins at this record */
} damage_log;

/* The requests to forget, as they were when the table last agreed with its tally. */
typedef struct {
    uint64_t number, checksum;
} listed_request;

typedef struct {
    pthread_mutex_t lock;
    ARRAY(listed_request) requests;
    uint64_t tally;
} forgotten_index;

struct journal {
    database *db;
    table_handle tables[JOURNAL_TABLES];
    uint64_t sealed_from; /* the first record that has a seal */
    forgotten_index forgotten;
    pthread_mutex_t changing; /* held through a change; guards the next two */
    uint64_t pin;
    uint64_t file_granted; /* the file's size at first, and since then as far as it was let grow */
    pthread_mutex_t lock;  /* guards the rest */
    journal_summary summary;
    damage_log damage;
};

static inline span hash_key(const hash128 *hash) {
    return (span){(const char *)hash, sizeof *hash};
}

static inline bool hash_is_set(hash128 hash) {
    return hash.low != 0 || hash.high != 0;
}

/* checksums.c */

uint64_t journal_checksum(journal_table table, span key, span value);

/* Gives all zeros if the file has none. */
bool journal_get_summary(journal *j, transaction *t, journal_summary *summary, error *err);
bool journal_put_summary(journal_change *c, error *err);

/* Fails if the file holds a later change than the one that LMDB has opened. */
bool journal_check_is_latest(journal_change *c, error *err);

/* The only ways to change a tallied table. Deleting an absent key does nothing. */
bool tallied_put(journal_change *c, journal_table table, span key, span value, error *err);
bool tallied_delete(journal_change *c, journal_table table, span key, error *err);

/* Works the table's tally out anew, from what it holds. */
bool tallied_recount(journal_change *c, journal_table table, error *err);

/* Reads the whole table, and fails unless it agrees with its tally. */
bool tallied_verify(journal *j, transaction *t, journal_table table, error *err);

/* As table_get, for a small table, all of which it verifies. */
bool tallied_get(journal *j, transaction *t, journal_table table, span key, span *value,
                 error *err);

/* Sets the error for a table that does not hold what was written, and returns false. */
bool journal_refuse_table(journal *j, journal_table table, error *err);

/* records.c */

/* As journal_read, in a transaction that is open. A writing one gives its summary as `held`, and a
 * reading one NULL. */
bool journal_get(journal *j, transaction *t, const journal_summary *held, uint64_t number,
                 journal_record *record, error *err);

/* Appends the record, which has its number, and counts it in the summary. */
bool journal_put_record(journal_change *c, journal_record *record, error *err);

/* Removes the oldest record, as journal_get gave it. */
bool journal_drop_record(journal_change *c, const journal_record *record, error *err);

/* damage.c */

/* Both log and count damage, the first time that they hear of it. */
bool damage_note_run(journal *j, damaged_run run, error *err);
void damage_note_table(journal *j, journal_table table, const error *cause);

bool damage_find_run(journal *j, uint64_t record, damaged_run *run);

/* Notes that the batch ids are damaged, and makes them anew from the records. */
bool damage_mend_batch_ids(journal *j, error *err);

/* marks.c and forgotten.c */

bool journal_put_mark(journal_change *c, const mark *m, error *err);

/* The mark's texts are copied into the arena. */
bool journal_unpack_mark(uint64_t number, span stored, arena *texts, mark *m, error *err);

/* Fills the new table of what is forgotten, from the marks of an earlier format. */
bool journal_list_marked_forgets(journal_change *c, error *err);
