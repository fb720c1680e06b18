/* Entries of the feedback stream on their way into the journal, which takes them together with the
 * cursor after them. One thread at a time, on DESK_REDIS_FEED. */
#pragma once

#include "daemon/feedback/intake.h"
#include "daemon/net/redis/client.h"

enum { MOST_BLOCK_ENTRIES = 1000 };

typedef struct {
    const redisReply *entry;
    const char *reason;
} rejected_entry;

typedef struct {
    journal_batch batch;
    served_model *served;
    bool keeps_entry_ids;  /* in the records, as a fleet's learner must for its successor */
    size_t entries_wanted; /* how many to read next, going by the size of the last entries */
    journal_record records[MOST_BLOCK_ENTRIES];
    rejected_entry rejects[MOST_BLOCK_ENTRIES]; /* as many as the batch counts */
    kept_examples kept;
    arena payloads, decoding;
    monitor lock; /* guards the rest */
    bool is_written, has_failed;
    error failure;
} stream_block;

stream_block *stream_block_create(served_model *s, bool keeps_entry_ids, error *err);
void stream_block_destroy(stream_block *b);

void stream_block_begin(stream_block *b, stream_cursor cursor);
void stream_block_end_at(stream_block *b, const char *id);

/* Takes a list of entries as XRANGE gives it, and moves the cursor past them. */
bool stream_block_take(stream_block *b, const redisReply *entries, error *err);

/* Returns once the block is durable. After a failure it can be appended again. */
bool stream_block_append(stream_block *b, error *err);
