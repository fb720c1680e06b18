#include "daemon/journal/internal.h"

#include "base/memory.h"

#include <stdio.h>

enum { MOST_EXPIRED_AT_ONCE = 20000 };

bool journal_begin(journal *j, journal_change *c, error *err) {
    pthread_mutex_lock(&j->changing);
    *c = (journal_change){j, .summary = j->summary};
    return transaction_write(&c->t, j->db, err);
}

bool journal_finish(journal_change *c, bool ok, error *err) {
    journal *j = c->journal;
    /* A transaction that wrote nothing costs no sync. */
    if (ok && (c->must_write || memcmp(&c->summary, &j->summary, sizeof c->summary) != 0))
        ok = journal_put_summary(c, err);
    ok = ok && transaction_finish(&c->t, true, err);
    transaction_end(&c->t);
    if (ok) {
        pthread_mutex_lock(&j->lock);
        j->summary = c->summary;
        pthread_mutex_unlock(&j->lock);
    }
    pthread_mutex_unlock(&j->changing);
    return ok;
}

static bool trim_marks(journal_change *c, error *err) {
    journal_summary *s = &c->summary;
    for (; s->first_mark < s->end_mark; s->first_mark++) {
        span stored, key = numbered_key(&s->first_mark);
        mark_header header = {0};
        if (!table_get(&c->t, c->journal->tables[TABLE_MARKS], key, &stored, err))
            return false;
        if (!span_take(&stored, &header, sizeof header))
            continue;
        if (header.needed_until >= s->first)
            break;
        if (!tallied_delete(c, TABLE_MARKS, key, err))
            return false;
    }
    return true;
}

static bool trim(journal_change *c, error *err) {
    journal_summary *s = &c->summary;
    uint64_t kept = size_min(size_min(c->limits.keep_from, s->open_from), s->end);
    for (size_t trimmed = 0; s->first < kept; trimmed++) {
        journal_record record;
        if (!journal_get(c->journal, &c->t, s, s->first, &record, err))
            return false;
        bool expired =
            record.time + c->limits.age < c->limits.now && trimmed < MOST_EXPIRED_AT_ONCE;
        if (!expired && !journal_is_full(c))
            break;
        if (!journal_drop_record(c, &record, err))
            return false;
    }
    return trim_marks(c, err);
}

bool journal_trim(journal_change *c, journal_limits limits, error *err) {
    journal_record kept = {.reach = limits.keep_from};
    if (limits.keep_from > c->summary.first && limits.keep_from < c->summary.end &&
        !journal_get(c->journal, &c->t, &c->summary, limits.keep_from, &kept, err))
        return false;
    c->limits = limits;
    c->limits.keep_from = size_min(kept.reach, c->journal->pin);
    return trim(c, err);
}

static bool claim_batch_id(journal_change *c, journal_record *r, error *err) {
    span earlier, key = hash_key(&r->batch_hash);
    r->batch_hash = hash_bytes_128(r->batch_id.data, r->batch_id.size, 0);
    if (!table_get(&c->t, c->journal->tables[TABLE_BATCHES], key, &earlier, err))
        return false;
    /* A damaged record is trimmed without its id, which then outlives it. */
    uint64_t number;
    r->duplicate = span_take(&earlier, &number, sizeof number) && number >= c->summary.first;
    return r->duplicate || tallied_put(c, TABLE_BATCHES, key, numbered_key(&c->summary.end), err);
}

bool journal_add(journal_change *c, journal_record *r, error *err) {
    assert(c->t.handle);
    journal_summary *s = &c->summary;
    r->batch_hash = (hash128){0};
    r->duplicate = false;
    if (r->batch_id.size > 0 && !claim_batch_id(c, r, err))
        return false;
    if (r->duplicate) {
        s->duplicates += r->examples + r->ids.impressions;
        return true;
    }
    r->number = s->end++;
    r->reach = size_min(s->open_from, r->number);
    if (r->ids.impressions > 0)
        s->open_from = r->reach;
    return journal_put_record(c, r, err);
}

static bool brings_feedback(const journal_batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        if (journal_record_items(&batch->records[i]) > 0)
            return true;
    return false;
}

/* A journal that has any room takes a whole batch, so that no batch is too large for ever. */
bool journal_add_batch(journal_change *c, journal_batch *batch, error *err) {
    if (journal_is_full(c) && !trim(c, err))
        return false;
    batch->refused = journal_is_full(c) && brings_feedback(batch);
    if (batch->refused)
        return true;
    for (size_t i = 0; i < batch->count; i++)
        if (!journal_add(c, &batch->records[i], err))
            return false;
    c->summary.rejected += batch->rejected;
    if (!batch->stream)
        return true;
    hash128 name = hash_bytes_128(batch->stream, strlen(batch->stream), 0);
    char both[sizeof batch->cursor];
    snprintf(both, sizeof both, "%s %s", batch->cursor.text, batch->cursor.first);
    return tallied_put(c, TABLE_CURSORS, hash_key(&name), span_of(both), err);
}

bool journal_append(journal *j, journal_batch *batches, journal_limits limits, error *err) {
    journal_change c;
    bool ok = journal_begin(j, &c, err) && journal_trim(&c, limits, err);
    for (journal_batch *batch = batches; ok && batch; batch = (journal_batch *)batch->item.next)
        ok = journal_add_batch(&c, batch, err);
    return journal_finish(&c, ok, err);
}
