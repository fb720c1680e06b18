/* The journal: every accepted event, in one order, on disk. Any thread may read; changes take
 * turns. */
#pragma once

#include "base/hash.h"
#include "base/lmdb/database.h"
#include "base/threads/work_queue.h"
#include "daemon/journal/stream_id.h"
#include "model/store/progress.h"

typedef struct journal journal;

#define NO_RECORD UINT64_MAX

/* These values are stored. */
typedef enum {
    RECORD_PROTOBUF = 1,  /* a Feedback message, as received */
    RECORD_JSON = 2,      /* a JSON event, as received */
    RECORD_FLUSH = 3,     /* the learner closes its partial batch here */
    RECORD_SETTINGS = 4,  /* a flush, after which the learner uses these settings */
    RECORD_LABELS = 5,    /* joined labels, which make examples of earlier impressions */
    RECORD_OUTCOMES = 6,  /* older journals' final labels; `examples` is 0 (joined_label.h) */
    RECORD_JSON_PACK = 7, /* several labelled JSON events, as received (packing.h) */
    RECORD_DAMAGED = 255, /* never stored: it is read in place of a record that is damaged */
} record_kind;

static inline bool record_is_event(record_kind kind) {
    return kind == RECORD_PROTOBUF || kind == RECORD_JSON || kind == RECORD_JSON_PACK;
}

/* What an event brings for the join. */
typedef struct {
    uint32_t impressions, clicks;
    const uint64_t *hashes; /* of the impressions' ids, in order, and then of the clicks' */
    uint32_t labelled;      /* so many impressions at the start are done: the join skips them */
} event_ids;

typedef struct {
    record_kind kind;
    uint32_t examples; /* labelled ones: an impression counts only once it has its joined label */
    span payload;
    span batch_id;   /* when appending; may be empty */
    event_ids ids;   /* when appending */
    bool duplicate;  /* set by appending: the journal holds that batch id, so this was left out */
    uint64_t number; /* set by appending and by reading, as is `reach` */
    uint64_t reach;  /* the oldest record that this one or any later can refer to */
    uint64_t time;   /* set by reading: when it was appended, in milliseconds since 1970 */
    double negative_sample_rate; /* the share that senders kept when it came; 0 for all */
    stream_id entry;             /* its id in Redis, if a fleet's learner read it there */
    stream_id last_entry;        /* of a pack's last event; reading sets it for any record */
    hash128 batch_hash;          /* of its batch id, or zeros; set by appending and by reading */
    uint64_t bytes;              /* set by reading: what it counts for against the journal's size */
    uint64_t examples_before,
        bytes_before; /* set by reading, from the summary's `sealed_from` on */
} journal_record;

/* The examples, impressions and clicks of a record that is being appended. */
static inline uint32_t journal_record_items(const journal_record *r) {
    return r->examples + r->ids.impressions + r->ids.clicks;
}

/* What a new record will count for against the journal's size. */
size_t journal_record_bytes(const journal_record *record);

/* How far a Redis stream has been read, in ids as Redis writes them. Stored as "TEXT FIRST". */
typedef struct {
    char text[48];  /* of the last entry read */
    char first[48]; /* of the first, by which a restored copy of the stream is known; or empty */
} stream_cursor;

/* What one source has to append. */
typedef struct journal_batch {
    work_item item; /* links the batches of one append */
    journal_record *records;
    size_t count;
    uint64_t rejected;  /* events that the source refused, to be counted */
    const char *stream; /* if set, `cursor` is stored as how far this stream has been read */
    stream_cursor cursor;
    bool refused; /* set by appending: the journal is full, and took nothing of this batch */
    /* Called on the journal writer's thread. `failure` is NULL if the batch is durable. */
    void (*done)(struct journal_batch *batch, const error *failure);
} journal_batch;

enum { TALLIED_TABLES = 5 };

/* Stored as it is. Records are numbered from 0, and `first` up to `end` are held. */
typedef struct {
    uint64_t format, id;
    uint64_t first, end, bytes;
    uint64_t examples, duplicates, rejected; /* since the journal began */
    uint64_t examples_trimmed;
    uint64_t whole_since; /* every event from this time on is held; 0 until one is trimmed */
    uint64_t open_from;   /* the oldest record whose join window is open, or NO_RECORD */
    uint64_t first_mark, end_mark;
    uint64_t changes; /* that have been written */
    uint64_t sealed_from,
        examples_unsealed; /* the first record with a checksum, and what came before */
    uint64_t bytes_sealed; /* of all records from that one on, even if trimmed */
    uint64_t tallies[TALLIED_TABLES];
} journal_summary;
static_assert(sizeof(journal_summary) == 176, "it is stored");

static inline journal_position journal_start_of(journal_summary s) {
    return (journal_position){s.id, s.first, 0, s.examples_trimmed};
}

static inline journal_position journal_end_of(journal_summary s) {
    return (journal_position){s.id, s.end, 0, s.examples};
}

typedef enum {
    JOURNAL_CREATE,
    JOURNAL_EXISTING,
    JOURNAL_VISIT, /* to read what it holds now, beside a daemon of this release or an earlier */
} journal_mode;

/* Raises a journal of an earlier format in one transaction, except that a visit writes nothing.
 *
 * Every read verifies what it returns. A damaged record is passed over, and damaged batch ids are
 * made anew. Any other damage is a failure with CODE_DAMAGED. */
journal *journal_open(const char *path, journal_mode mode, error *err);
void journal_close(journal *j);

journal_summary journal_summarize(journal *j);

/* Resumes `t`, which is zeros at first. The payload is valid until the caller pauses or ends it. A
 * record that has been trimmed is ERROR_NOT_FOUND. A damaged one is a RECORD_DAMAGED with no
 * payload; of several in a row, the last counts the examples of them all. */
bool journal_read(journal *j, transaction *t, uint64_t number, journal_record *record, error *err);

/* The place of the oldest record now, even if another process does the trimming. */
bool journal_find_start(journal *j, journal_position *start, error *err);

/* "0-0" for a stream that was never read. */
bool journal_stream_cursor(journal *j, const char *stream, stream_cursor *cursor, error *err);

/* Verifies about 1 MiB of what the journal holds, from `*place`, which is 0 at first. It moves the
 * place, also past damage that makes it fail. Not for a visit. */
bool journal_scrub(journal *j, uint64_t *place, bool *ended, error *err);

typedef struct {
    uint64_t count;  /* of the damaged records and tables found since the journal was opened */
    bool is_problem; /* until the damaged records are trimmed */
    error problem;
} journal_damage;

journal_damage journal_report_damage(journal *j);

/* Keeps every record from `record` on, until a call with NO_RECORD. False if it is trimmed. */
bool journal_pin(journal *j, uint64_t record);
