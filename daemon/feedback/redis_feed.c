/* Each turn moves one block of entries:
 *
 *     settle (settle.lua) -> read -> pass on the rejects -> append to the journal
 *
 * Entries and the cursor after them enter the journal together, and only the next settling
 * acknowledges them. So a crash or a lost connection anywhere repeats a read, and nothing more.
 *
 * A settling that empties the list and a read that is not full leave nothing in Redis that was
 * there before them. That is what lets join windows close. */
#include "daemon/feedback/redis_feed.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/threads/chore.h"
#include "daemon/feedback/stream_block.h"

/* A read waits only this long, since the list is looked at between reads. */
#define READ_WAIT_MS "50"
#define APPEND_RETRY_SECONDS 0.2
#define DRAIN_PATIENCE_SECONDS 10.0
#define LOOK_AGAIN_SECONDS 0.01

enum { MOST_REJECTED_WORDS = 16 };

static const unsigned char settle_script[] = {
#include "daemon/feedback/settle.lua.inc"
};

/* Keeps 10,000 rejects. Trimming first lets the script add even to a Redis that is out of memory,
 * where one bad entry would otherwise stop the stream from ever being drained. */
static const char reject_script[] = "redis.call('XTRIM', KEYS[1], 'MAXLEN', 9999) "
                                    "return redis.call('XADD', KEYS[1], '*', unpack(ARGV))";

struct redis_feed {
    served_model *served;
    lease *lease; /* NULL outside a fleet */
    chore chore;
    redis_client *redis;
    group_name group;
    stream_cursor cursor; /* as the journal has it */
    stream_block *block;
    bool block_waits;    /* the block has been read, and the journal has not yet taken it */
    bool idle;           /* the last turn read nothing, and neither failed nor reconnected */
    bool leaves_list;    /* the list is not read, since a cluster has it in another slot */
    uint64_t settled_at; /* by the join's clock */
    double settled_at_seconds;
    bool drains; /* once the block is in the journal, nothing older is left in Redis */
};

static const redisReply *run_settle_script(redis_feed *f, error *err) {
    served_model *s = f->served;
    const redis_keys *keys = &s->keys;
    size_t key_count = f->lease ? 4 : f->leaves_list ? 1 : 2;
    span words[16] = {span_of("EVAL"),         {(const char *)settle_script, sizeof settle_script},
                      REDIS_NUMBER(key_count), span_of(keys->stream),
                      span_of(keys->queue),    span_of(keys->lease),
                      span_of(keys->learners)};
    stream_id_text kept = f->lease ? lease_kept_from(f->lease) : (stream_id_text){""};
    const char *arguments[] = {f->group.text,
                               f->cursor.text,
                               f->cursor.first,
                               f->idle ? "idle" : "busy",
                               f->lease ? lease_token(f->lease) : "",
                               keys->name,
                               kept.text};
    redis_call call = {span_of(keys->stream), words, .count = 3 + key_count};
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        words[call.count++] = span_of(arguments[i]);
    if (redis_run(f->redis, &call, 1, err))
        return call.reply;
    if (reply_is_error(call.reply, "CROSSSLOT") && f->lease) {
        error_set(err, ERROR_FAILED, "on a cluster, a fleet's feedback.stream must contain {%s}",
                  keys->name);
    } else if (reply_is_error(call.reply, "CROSSSLOT") && !f->leaves_list) {
        log_warning("%s will not be read, since the cluster has it in another slot than %s",
                    keys->queue, keys->stream);
        f->leaves_list = true;
    }
    return NULL;
}

static void note_connection(redis_feed *f, bool connected, const error *failure) {
    atomic_store(&f->served->process->redis_connected, connected);
    journal_writer_note_stream(f->served->writer, connected);
    problem_note(&f->served->process->redis_problem, failure);
}

/* Begins the block, and ends it at once if the cursor has to move. */
static bool settle(redis_feed *f, error *err) {
    const redis_keys *keys = &f->served->keys;
    f->settled_at = journal_writer_clock(f->served->writer);
    f->settled_at_seconds = clock_seconds();
    const redisReply *reply = run_settle_script(f, err);
    if (!reply)
        return false;
    const char *said[4];
    for (size_t i = 0; i < COUNT_OF(said); i++) {
        said[i] = reply_text(reply_item(reply, i)).data;
        if (!said[i])
            return fail(err, ERROR_FAILED, "an unexpected reply to EVAL");
    }
    const char *finding = said[0], *next = said[1], *list_fault = said[2], *list = said[3];
    error_set(err, ERROR_FAILED, "the list %s: %s", keys->queue, list_fault);
    note_connection(f, true, list_fault[0] ? err : NULL);
    if (strcmp(finding, "ok") != 0) {
        atomic_fetch_add(&f->served->stream_gaps, 1);
        log_warning(
            "the Redis stream %s was %s, so entries after %s may be lost; reading on after %s",
            keys->stream, finding, f->cursor.text, next);
    }
    stream_block_begin(f->block, f->cursor);
    f->block_waits = strcmp(next, f->cursor.text) != 0;
    f->drains = !f->block_waits && strcmp(list, "empty") == 0;
    if (f->block_waits)
        stream_block_end_at(f->block, next);
    return true;
}

static redis_call call_to_reject(const char *key, rejected_entry reject, span *words) {
    const redisReply *fields = reply_item(reject.entry, 1);
    const span start[] = {span_of("EVAL"),   span_of(reject_script),
                          span_of("1"),      span_of(key),
                          span_of("reason"), span_of(reject.reason),
                          span_of("id"),     reply_text(reply_item(reject.entry, 0))};
    redis_call call = {span_of(key), memcpy(words, start, sizeof start), .count = COUNT_OF(start)};
    for (size_t i = 0; i < reply_count(fields) && call.count < MOST_REJECTED_WORDS; i++)
        words[call.count++] = reply_text(reply_item(fields, i));
    return call;
}

static bool pass_on_rejects(redis_feed *f, error *err) {
    stream_block *b = f->block;
    const char *key = f->served->keys.rejected;
    size_t count = b->batch.rejected;
    redis_call *calls = arena_allocate(&b->payloads, count, sizeof *calls, err);
    span *words = arena_allocate(&b->payloads, count, MOST_REJECTED_WORDS * sizeof *words, err);
    if (!calls || !words)
        return false;
    uint64_t total = journal_summarize(f->served->journal).rejected;
    for (size_t i = 0; i < count; i++, total++) {
        rejected_entry reject = b->rejects[i];
        calls[i] = call_to_reject(key, reject, words + i * MOST_REJECTED_WORDS);
        if ((total & (total + 1)) == 0)
            log_warning("rejected entry %s (%" PRIu64 " so far; see %s): %s",
                        reply_text(reply_item(reject.entry, 0)).data, total + 1, key,
                        reject.reason);
    }
    return redis_run(f->redis, calls, count, err);
}

static bool holds_lease(const redis_feed *f, error *err) {
    return !f->lease || lease_check(f->lease, err);
}

static bool read_block(redis_feed *f, error *err) {
    const char *key = f->served->keys.stream;
    size_t wanted = f->block->entries_wanted;
    const redisReply *reply =
        redis_ask(f->redis,
                  REDIS_CALL(key, span_of("XREAD"), span_of("COUNT"), REDIS_NUMBER(wanted),
                             span_of("BLOCK"), span_of(READ_WAIT_MS), span_of("STREAMS"),
                             span_of(key), span_of(f->cursor.text)),
                  err);
    const redisReply *entries = reply_item(reply_item(reply, 0), 1);
    if (reply_count(entries) == 0)
        return reply != NULL;
    f->drains &= reply_count(entries) < wanted;
    f->block_waits = holds_lease(f, err) && stream_block_take(f->block, entries, err) &&
                     (f->block->batch.rejected == 0 || pass_on_rejects(f, err));
    return f->block_waits;
}

/* An idle settling does not look for a gap. So it is repeated as a busy one if the connection was
 * opened anew, since Redis may have restarted. */
static bool settle_warily(redis_feed *f, double connected_at, error *err) {
    if (!settle(f, err))
        return false;
    if (!f->idle || f->block_waits || redis_client_connected_at(f->redis) == connected_at)
        return true;
    f->idle = false;
    return settle(f, err);
}

static double turn(void *context) {
    redis_feed *f = context;
    double connected_at = redis_client_connected_at(f->redis);
    error err;
    if (!f->block_waits && !(holds_lease(f, &err) && settle_warily(f, connected_at, &err) &&
                             (f->block_waits || read_block(f, &err)))) {
        f->idle = false;
        if (!chore_is_stopping(&f->chore))
            note_connection(f, false, &err);
        return chore_back_off(&f->chore);
    }
    f->idle = !f->block_waits && redis_client_connected_at(f->redis) == connected_at;
    if (f->block_waits && !stream_block_append(f->block, &err))
        return APPEND_RETRY_SECONDS;
    f->cursor = f->block->batch.cursor;
    f->block_waits = false;
    if (f->drains) {
        journal_writer_note_drained(f->served->writer, f->settled_at);
        atomic_store(&f->served->stream_drained_at, f->settled_at_seconds);
    }
    return 0;
}

bool redis_feed_await_drain(served_model *s, error *err) {
    double asked_at = clock_seconds();
    while (s->process->redis && atomic_load(&s->stream_drained_at) <= asked_at) {
        if (!atomic_load(&s->process->redis_connected) &&
            problem_describe(&s->process->redis_problem, err))
            return false;
        if (clock_seconds() > asked_at + DRAIN_PATIENCE_SECONDS || !atomic_load(&s->process->ready))
            return fail(err, ERROR_PRECONDITION, "the daemon has not read all of it yet");
        clock_sleep(LOOK_AGAIN_SECONDS);
    }
    return true;
}

redis_feed *redis_feed_start(served_model *s, lease *held, error *err) {
    redis_feed *f = memory_zeroed(1, sizeof *f, err);
    if (!f)
        return NULL;
    f->served = s;
    f->lease = held;
    f->group = stream_group_of(s->journal);
    f->block = stream_block_create(s, held != NULL, err);
    f->redis = f->block ? redis_client_for_chore(s->process->redis, &f->chore, err) : NULL;
    if (f->redis && journal_stream_cursor(s->journal, s->keys.stream, &f->cursor, err) &&
        chore_start(&f->chore, "clickd-redis", turn, f, err))
        return f;
    redis_feed_stop(f);
    return NULL;
}

void redis_feed_stop(redis_feed *f) {
    if (!f)
        return;
    chore_stop(&f->chore);
    redis_client_destroy(f->redis);
    stream_block_destroy(f->block);
    free(f);
}
