#include "daemon/feedback/stream_block.h"

#include "base/threads/priority.h"
#include "daemon/journal/packing.h"

#include <assert.h>

enum { FIRST_BLOCK_ENTRIES = 16, BLOCK_BYTES = 4 << 20 };

stream_block *stream_block_create(served_model *s, bool keeps_entry_ids, error *err) {
    stream_block *b = memory_zeroed(1, sizeof *b, err);
    if (!b)
        return NULL;
    b->served = s;
    b->keeps_entry_ids = keeps_entry_ids;
    b->entries_wanted = FIRST_BLOCK_ENTRIES;
    b->decoding = event_arena();
    monitor_init(&b->lock);
    return b;
}

void stream_block_destroy(stream_block *b) {
    if (!b)
        return;
    kept_examples_free(&b->kept);
    arena_free(&b->payloads);
    arena_free(&b->decoding);
    monitor_destroy(&b->lock);
    free(b);
}

static void note_written(journal_batch *written, const error *failure) {
    stream_block *b = (stream_block *)written;
    if (!failure)
        intake_hand_over(b->served, &b->kept, written);
    monitor_enter(&b->lock);
    b->is_written = true;
    b->has_failed = failure != NULL;
    if (failure)
        b->failure = *failure;
    monitor_notify(&b->lock);
    monitor_leave(&b->lock);
}

void stream_block_begin(stream_block *b, stream_cursor cursor) {
    arena_reset(&b->payloads);
    kept_examples_free(&b->kept);
    b->batch = (journal_batch){.records = b->records,
                               .stream = b->served->keys.stream,
                               .cursor = cursor,
                               .done = note_written};
}

void stream_block_end_at(stream_block *b, const char *id) {
    stream_cursor *cursor = &b->batch.cursor;
    snprintf(cursor->text, sizeof cursor->text, "%s", id);
    if (strcmp(id, "0-0") == 0)
        cursor->first[0] = '\0';
    else if (!cursor->first[0])
        snprintf(cursor->first, sizeof cursor->first, "%s", id);
}

static bool accept_entry(stream_block *b, const char *id, const redisReply *fields, error *err) {
    span name = reply_text(reply_item(fields, 0));
    bool is_json = span_is(name, "json");
    if (reply_count(fields) != 2 || !(is_json || span_is(name, "pb")))
        return fail(err, ERROR_INVALID, "an entry must have exactly one field, json or pb");
    journal_record *record = &b->records[b->batch.count];
    *record = (journal_record){.kind = is_json ? RECORD_JSON : RECORD_PROTOBUF,
                               .payload = reply_text(reply_item(fields, 1)),
                               .entry = b->keeps_entry_ids ? stream_id_parse(id) : (stream_id){0}};
    feedback_event event;
    arena_reset(&b->decoding);
    if (!event_decode(record->kind, record->payload, &b->decoding, &event, err) ||
        !intake_validate(b->served, DESK_REDIS_FEED, &event, record, &b->kept, err) ||
        !intake_keep_ids(record, &b->payloads, err))
        return false;
    record->payload.data = arena_copy(&b->payloads, record->payload, err);
    b->batch.count += record->payload.data && journal_record_items(record) > 0;
    return record->payload.data != NULL;
}

/* A fault of ours, such as a lack of memory, is no reason to reject an entry. */
static bool take_entry(stream_block *b, const redisReply *entry, error *err) {
    assert(b->batch.count + b->batch.rejected < MOST_BLOCK_ENTRIES);
    priority_give_way();
    const char *id = reply_text(reply_item(entry, 0)).data;
    if (!id)
        return fail(err, ERROR_FAILED, "Redis sent an entry without an id");
    stream_block_end_at(b, id);
    if (accept_entry(b, id, reply_item(entry, 1), err))
        return true;
    const char *reason =
        err->kind == ERROR_FAILED ? NULL : arena_copy(&b->payloads, span_of(err->message), err);
    if (reason)
        b->rejects[b->batch.rejected++] = (rejected_entry){entry, reason};
    return reason != NULL;
}

bool stream_block_take(stream_block *b, const redisReply *entries, error *err) {
    for (size_t i = 0; i < size_min(reply_count(entries), MOST_BLOCK_ENTRIES); i++)
        if (!take_entry(b, reply_item(entries, i), err))
            return false;
    size_t entry_bytes = b->payloads.used / size_max(b->batch.count, 1) + 1;
    b->entries_wanted = size_min(BLOCK_BYTES / entry_bytes + 1, MOST_BLOCK_ENTRIES);
    packing_apply(&b->batch, &b->payloads);
    return true;
}

bool stream_block_append(stream_block *b, error *err) {
    b->is_written = false;
    if (!journal_writer_submit(b->served->writer, &b->batch, err))
        return false;
    monitor_enter(&b->lock);
    while (!b->is_written)
        monitor_wait(&b->lock);
    monitor_leave(&b->lock);
    if (b->has_failed)
        *err = b->failure;
    return !b->has_failed;
}
