/* One block of entries is in flight at a time:
 *
 *     settle (settle.lua) -> read -> pass on the rejects -> append to the journal -> settle ...
 *
 * Entries and the cursor after them enter the journal together, and only the next settling
 * acknowledges them. So a crash or a lost connection anywhere repeats a read, and nothing more.
 *
 * A settling that empties the list and a read that is not full leave nothing in Redis that was
 * there before them. That is what lets join windows close. */
#include "daemon/feedback/redis_feed.h"

#include "base/log.h"
#include "daemon/feedback/intake.h"
#include "daemon/redis/keys.h"
#include "daemon/redis/link.h"

#include <inttypes.h>

enum { FIRST_BLOCK_ENTRIES = 16, MOST_BLOCK_ENTRIES = 1000, BLOCK_BYTES = 4 << 20 };

/* A read waits only this long, since the list is looked at between reads. */
#define READ_WAIT_MS "50"
#define APPEND_RETRY_SECONDS 0.2

static const unsigned char settle_script[] = {
#include "daemon/settle.lua.inc"
};

/* Keeps 10,000 rejects. Trimming first lets the script add even to a Redis that is out of memory,
 * where one bad entry would otherwise stop the stream from ever being drained. */
static const char reject_script[] = "redis.call('XTRIM', KEYS[1], 'MAXLEN', 9999) "
                                    "return redis.call('XADD', KEYS[1], '*', unpack(ARGV))";

struct redis_feed {
    service *service;
    redis_link *link;
    redis_keys keys;
    char group[32];
    arena names;
    stream_cursor cursor; /* as the journal has it */
    size_t block_entries;
    bool link_up;
    uint64_t settled_at; /* by the join's clock */
    bool drains;         /* once the block is in the journal */

    /* The block in flight. While `appending`, it belongs to the journal's writer. */
    journal_batch block;
    journal_record records[MOST_BLOCK_ENTRIES];
    arena payloads, decoding;
    bool appending;
    timer after_append, retry_append;
};

static redis_handler on_settled, on_read, on_rejects_stored;

/* `idle` says that the last read, on this same connection, found nothing. */
static void settle(redis_feed *f, bool idle) {
    if (!f->link_up || f->appending)
        return;
    f->settled_at = journal_writer_clock(f->service->writer);
    f->drains = false;
    redis_link_send(f->link,
                    REDIS_COMMAND(span_of("EVAL"),
                                  (span){(const char *)settle_script, sizeof settle_script},
                                  span_of("2"), span_of(f->keys.stream), span_of(f->keys.queue),
                                  span_of(f->group), span_of(f->cursor.text),
                                  span_of(f->cursor.first), span_of(idle ? "idle" : "busy")),
                    on_settled);
}

static void on_writer_done(journal_batch *block, const error *failure) {
    redis_feed *f = (redis_feed *)((char *)block - offsetof(redis_feed, block));
    timer_set(failure ? &f->retry_append : &f->after_append, failure ? APPEND_RETRY_SECONDS : 0);
}

static void append(void *context) {
    redis_feed *f = context;
    error full;
    f->appending = true;
    if (!journal_writer_submit(f->service->writer, &f->block, &full))
        timer_set(&f->retry_append, APPEND_RETRY_SECONDS);
}

static void note_drained(redis_feed *f) {
    if (f->drains)
        journal_writer_note_drained(f->service->writer, f->settled_at);
    f->drains = false;
}

static void finish_append(void *context) {
    redis_feed *f = context;
    f->cursor = f->block.cursor;
    f->appending = false;
    note_drained(f);
    settle(f, false);
}

static void begin_block(redis_feed *f) {
    arena_reset(&f->payloads);
    f->block = (journal_batch){.records = f->records,
                               .stream = f->keys.stream,
                               .cursor = f->cursor,
                               .done = on_writer_done};
}

static span text_of(const redisReply *reply) {
    return (span){reply->str, reply->len};
}

static bool is_pair(const redisReply *reply, int first_type, int second_type) {
    return reply->type == REDIS_REPLY_ARRAY && reply->elements == 2 &&
           reply->element[0]->type == first_type && reply->element[1]->type == second_type;
}

static void end_block_at(redis_feed *f, const redisReply *id) {
    stream_cursor *cursor = &f->block.cursor;
    snprintf(cursor->text, sizeof cursor->text, "%s", id->str);
    if (strcmp(id->str, "0-0") == 0)
        cursor->first[0] = '\0';
    else if (!cursor->first[0])
        snprintf(cursor->first, sizeof cursor->first, "%s", id->str);
}

static bool is_settlement(const redisReply *reply) {
    bool sound = reply->type == REDIS_REPLY_ARRAY && reply->elements == 4;
    for (size_t i = 0; sound && i < reply->elements; i++)
        sound = reply->element[i]->type == REDIS_REPLY_STRING;
    return sound;
}

static void note_queue_fault(redis_feed *f, const char *fault) {
    error err;
    if (fault[0])
        error_set(&err, ERROR_FAILED, "the list %s: %s", f->keys.queue, fault);
    problem_note(&f->service->redis_problem, fault[0] ? &err : NULL);
}

static void report_gap(redis_feed *f, const char *finding, const char *next) {
    atomic_fetch_add(&f->service->redis_gaps, 1);
    log_warning("the Redis stream %s was %s, so entries after %s may be lost; reading on after %s",
                f->keys.stream, finding, f->cursor.text, next);
}

/* A new cursor is made durable before anything is read from it. */
static void on_settled(void *context, const redisReply *reply) {
    redis_feed *f = context;
    if (!is_settlement(reply)) {
        redis_link_drop(f->link, "an unexpected reply to EVAL");
        return;
    }
    atomic_store(&f->service->redis_connected, true);
    journal_writer_note_stream(f->service->writer, true);
    note_queue_fault(f, reply->element[2]->str);
    if (strcmp(reply->element[0]->str, "ok") != 0)
        report_gap(f, reply->element[0]->str, reply->element[1]->str);
    begin_block(f);
    if (strcmp(reply->element[1]->str, f->cursor.text) != 0) {
        end_block_at(f, reply->element[1]);
        append(f);
        return;
    }
    f->drains = strcmp(reply->element[3]->str, "empty") == 0;
    char count[24];
    snprintf(count, sizeof count, "%zu", f->block_entries);
    redis_link_send(f->link,
                    REDIS_COMMAND(span_of("XREAD"), span_of("COUNT"), span_of(count),
                                  span_of("BLOCK"), span_of(READ_WAIT_MS), span_of("STREAMS"),
                                  span_of(f->keys.stream), span_of(f->cursor.text)),
                    on_read);
}

static bool keep(redis_feed *f, span *bytes, error *err) {
    bytes->data = arena_copy(&f->payloads, *bytes, err);
    return bytes->data != NULL;
}

static bool keep_ids(redis_feed *f, event_ids *ids, error *err) {
    span hashes = {(const char *)ids->hashes, (ids->impressions + ids->clicks) * sizeof(uint64_t)};
    bool kept = hashes.size == 0 || keep(f, &hashes, err);
    ids->hashes = (const uint64_t *)hashes.data;
    return kept;
}

static bool accept_entry(redis_feed *f, const redisReply *fields, error *err) {
    bool one_field = is_pair(fields, REDIS_REPLY_STRING, REDIS_REPLY_STRING);
    bool is_json = one_field && span_is(text_of(fields->element[0]), "json");
    if (!is_json && !(one_field && span_is(text_of(fields->element[0]), "pb")))
        return fail(err, ERROR_INVALID, "an entry must have exactly one field, json or pb");
    journal_record *record = &f->records[f->block.count];
    *record = (journal_record){.kind = is_json ? RECORD_JSON : RECORD_PROTOBUF,
                               .payload = text_of(fields->element[1])};
    feedback_event event;
    arena_reset(&f->decoding);
    if (!event_decode(record->kind, record->payload, &f->decoding, &event, err) ||
        !intake_validate(f->service, LANE_EVENT_LOOP, &event, record, err) ||
        !keep(f, &record->payload, err) || !keep(f, &record->batch_id, err) ||
        !keep_ids(f, &record->ids, err))
        return false;
    f->block.count += journal_record_items(record) > 0;
    return true;
}

static void reject_entry(redis_feed *f, const redisReply *entry, const error *reason) {
    const redisReply *fields = entry->element[1];
    redis_command add = REDIS_COMMAND(
        span_of("EVAL"), span_of(reject_script), span_of("1"), span_of(f->keys.rejected),
        span_of("reason"), span_of(reason->message), span_of("id"), text_of(entry->element[0]));
    for (size_t i = 0; i + 1 < fields->elements && add.count + 2 <= MOST_REDIS_WORDS; i += 2) {
        add.words[add.count++] = text_of(fields->element[i]);
        add.words[add.count++] = text_of(fields->element[i + 1]);
    }
    redis_link_send(f->link, add, NULL);
    uint64_t total = journal_summarize(f->service->journal).rejected + ++f->block.rejected;
    if ((total & (total - 1)) == 0)
        log_warning("rejected entry %s (%" PRIu64 " so far; see %s): %s", entry->element[0]->str,
                    total, f->keys.rejected, reason->message);
}

/* A fault of ours, such as a lack of memory, is no reason to reject an entry. */
static bool take_entries(redis_feed *f, const redisReply *entries, error *err) {
    for (size_t i = 0; i < entries->elements; i++) {
        const redisReply *entry = entries->element[i];
        if (i == MOST_BLOCK_ENTRIES || !is_pair(entry, REDIS_REPLY_STRING, REDIS_REPLY_ARRAY))
            return fail(err, ERROR_FAILED, "an unexpected reply to XREAD");
        end_block_at(f, entry->element[0]);
        if (accept_entry(f, entry->element[1], err))
            continue;
        if (err->kind == ERROR_FAILED)
            return false;
        reject_entry(f, entry, err);
    }
    f->drains &= entries->elements < f->block_entries;
    size_t entry_bytes = f->payloads.used / size_max(f->block.count, 1) + 1;
    f->block_entries = size_min(BLOCK_BYTES / entry_bytes + 1, MOST_BLOCK_ENTRIES);
    return true;
}

static void on_read(void *context, const redisReply *reply) {
    redis_feed *f = context;
    error err;
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements != 1 ||
        !is_pair(reply->element[0], REDIS_REPLY_STRING, REDIS_REPLY_ARRAY) ||
        reply->element[0]->element[1]->elements == 0) {
        note_drained(f);
        settle(f, true);
        return;
    }
    if (!take_entries(f, reply->element[0]->element[1], &err))
        redis_link_drop(f->link, err.message);
    else if (f->block.rejected > 0)
        redis_link_send(f->link, REDIS_COMMAND(span_of("PING")), on_rejects_stored);
    else
        append(f);
}

/* Replies come in order, so every reject before this PING is in its stream. */
static void on_rejects_stored(void *context, const redisReply *reply) {
    (void)reply;
    append(context);
}

static void on_connected(void *context) {
    redis_feed *f = context;
    f->link_up = true;
    settle(f, false);
}

static void on_lost(void *context, const error *cause) {
    redis_feed *f = context;
    f->link_up = false;
    atomic_store(&f->service->redis_connected, false);
    journal_writer_note_stream(f->service->writer, false);
    problem_note(&f->service->redis_problem, cause);
}

redis_feed *redis_feed_start(event_loop *loop, service *s, const redis_url *url, error *err) {
    redis_feed *f = memory_zeroed(1, sizeof *f, err);
    if (!f)
        return NULL;
    f->service = s;
    f->block_entries = FIRST_BLOCK_ENTRIES;
    f->decoding = event_arena();
    snprintf(f->group, sizeof f->group, "clickd-%016" PRIx64, journal_summarize(s->journal).id);
    if (redis_keys_of(s->name, s->context.learning.settings, &f->names, &f->keys, err) &&
        journal_stream_cursor(s->journal, f->keys.stream, &f->cursor, err) &&
        timer_init(&f->after_append, loop, finish_append, f, err) &&
        timer_init(&f->retry_append, loop, append, f, err))
        f->link = redis_link_create(loop, url, (redis_link_hooks){on_connected, on_lost, f}, err);
    if (!f->link) {
        redis_feed_destroy(f);
        return NULL;
    }
    log_info("reading feedback from %s and %s at %s", f->keys.stream, f->keys.queue, url->shown);
    redis_link_start(f->link);
    return f;
}

void redis_feed_destroy(redis_feed *f) {
    if (!f)
        return;
    redis_link_destroy(f->link);
    timer_destroy(&f->after_append);
    timer_destroy(&f->retry_append);
    arena_free(&f->names);
    arena_free(&f->payloads);
    arena_free(&f->decoding);
    free(f);
}
