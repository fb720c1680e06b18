#include "daemon/feedback/takeover.h"

#include "base/log.h"
#include "daemon/feedback/stream_block.h"
#include "daemon/fleet/stream_place.h"
#include "daemon/rollout/forgotten_copy.h"

#define SILENCE_SECONDS 10.0

typedef struct {
    served_model *served;
    redis_client *redis;
    stream_block *block;
    stream_place place;
    stream_cursor cursor;
} copying;

static const redisReply *read_range(copying *c, const char *from, const char *to, size_t count,
                                    error *err) {
    const char *key = c->served->keys.stream;
    return redis_ask(c->redis,
                     REDIS_CALL(key, span_of("XRANGE"), span_of(key), span_of(from), span_of(to),
                                span_of("COUNT"), REDIS_NUMBER(count)),
                     err);
}

static void leave_out_labelled(copying *c) {
    for (journal_record *r = c->block->records; r < c->block->records + c->block->batch.count;
         r++) {
        stream_id before = stream_id_before(r->entry);
        if (stream_id_less(before, c->place.waiting_after))
            r->ids.labelled = r->ids.impressions;
        else if (!stream_id_less(c->place.waiting_after, before))
            r->ids.labelled = (uint32_t)size_min(c->place.waiting_offset, r->ids.impressions);
    }
}

/* The block is appended even if it is empty, for its cursor's sake. */
static bool copy_block(copying *c, stream_id last, size_t most, size_t *count, error *err) {
    char after[sizeof c->cursor.text + 1];
    snprintf(after, sizeof after, "(%s", c->cursor.text);
    const redisReply *entries = read_range(c, after, stream_id_format(last).text, most, err);
    stream_block_begin(c->block, c->cursor);
    if (!entries || !stream_block_take(c->block, entries, err))
        return false;
    leave_out_labelled(c);
    c->block->batch.rejected = 0; /* the last learner has dealt with them */
    c->cursor = c->block->batch.cursor;
    *count = reply_count(entries);
    return stream_block_append(c->block, err);
}

static bool check_start(copying *c, stream_id after, error *err) {
    const redisReply *entries = read_range(c, "-", "+", 1, err);
    const char *first = reply_text(reply_item(reply_item(entries, 0), 0)).data;
    if (entries && stream_id_is_set(after) &&
        (!first || stream_id_less(after, stream_id_before(stream_id_parse(first))))) {
        atomic_fetch_add(&c->served->stream_gaps, 1);
        log_warning("%s no longer reaches back to the snapshot, so feedback is lost; is it the "
                    "newest one?",
                    c->served->keys.stream);
    }
    return entries != NULL;
}

static bool pass_examples(journal *j, journal_position *at, uint64_t count, error *err) {
    transaction reading = {0};
    bool ok = true;
    while (ok && count > 0 && at->record < journal_summarize(j).end) {
        journal_record record = {0};
        ok = journal_read(j, &reading, at->record, &record, err);
        transaction_pause(&reading);
        uint64_t passed = size_min(count, record.examples);
        at->examples += passed;
        count -= passed;
        if (passed < record.examples)
            at->offset = passed;
        else
            at->record++;
    }
    transaction_end(&reading);
    return ok;
}

static bool copy_entries(copying *c, journal_position *start, error *err) {
    journal *j = c->served->journal;
    stream_id after = stream_place_needs_after(&c->place);
    if (!check_start(c, after, err))
        return false;
    snprintf(c->cursor.text, sizeof c->cursor.text, "%s", stream_id_format(after).text);
    for (size_t count = 1; count > 0;)
        if (!copy_block(c, c->place.through, c->block->entries_wanted, &count, err))
            return false;
    *start = journal_end_of(journal_summarize(j));
    return copy_block(c, c->place.block_end, MOST_BLOCK_ENTRIES, &(size_t){0}, err) &&
           pass_examples(j, start, c->place.examples, err);
}

/* A request to forget leaves out the events that the journal holds when it is added, so these have
 * to be there first. They are copied as they would be read, while they leave the journal room. */
static bool copy_what_preceded_forgets(copying *c, error *err) {
    served_model *s = c->served;
    forgotten_copy forgotten;
    bool ok = forgotten_copy_read(s, &forgotten, err);
    while (ok && stream_id_less(stream_id_parse(c->cursor.text), forgotten.read_through)) {
        size_t count = 0;
        if (journal_summarize(s->journal).bytes > journal_writer_size(s->writer) / 2) {
            log_warning("the journal has no room for all that came before the last forget, so "
                        "repeat the forgets that were made since the snapshot");
            break;
        }
        ok = copy_block(c, forgotten.read_through, c->block->entries_wanted, &count, err);
        if (count == 0)
            break;
    }
    forgotten_copy_free(&forgotten);
    return ok;
}

bool takeover_read_stream(served_model *s, const char *checkpoint, journal_position *start,
                          error *err) {
    copying c = {.served = s};
    bool found;
    *start = journal_end_of(journal_summarize(s->journal));
    if (!stream_place_read(s, checkpoint, &c.place, &found, err))
        return false;
    if (!found)
        return true;
    log_info("taking over from %s, after entry %s of %s", checkpoint,
             stream_id_format(c.place.through).text, s->keys.stream);
    c.redis = redis_client_create(s->process->redis, (redis_patience){SILENCE_SECONDS, NULL}, err);
    c.block = c.redis ? stream_block_create(s, true, err) : NULL;
    bool ok = c.block && copy_entries(&c, start, err) && copy_what_preceded_forgets(&c, err);
    stream_block_destroy(c.block);
    redis_client_destroy(c.redis);
    return ok || fail_at(err, "cannot take over from %s", checkpoint);
}
