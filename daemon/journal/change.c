#include "daemon/journal/internal.h"

#include "base/memory.h"

#include <stdio.h>

enum { MOST_EXPIRED_AT_ONCE = 20000 };

static size_t rate_bytes(const journal_record *r) {
    return r->negative_sample_rate > 0 && r->negative_sample_rate < 1 ? sizeof(double) : 0;
}

static size_t reach_bytes(const journal_record *r) {
    return r->reach < r->number ? sizeof r->reach : 0;
}

static size_t entry_bytes(const journal_record *r) {
    return stream_id_is_set(r->entry) ? sizeof r->entry : 0;
}

size_t journal_record_bytes(const journal_record *r) {
    return sizeof(record_header) + rate_bytes(r) + reach_bytes(r) + entry_bytes(r) +
           r->payload.size;
}

bool journal_begin(journal *j, journal_change *c, error *err) {
    pthread_mutex_lock(&j->changing);
    *c = (journal_change){j, .summary = j->summary};
    return transaction_write(&c->t, j->db, err);
}

bool journal_finish(journal_change *c, bool ok, error *err) {
    journal *j = c->journal;
    /* A transaction that wrote nothing costs no sync. */
    if (ok && (c->tries_the_disk || memcmp(&c->summary, &j->summary, sizeof c->summary) != 0))
        ok = journal_put_summary(j, &c->t, &c->summary, err);
    ok = transaction_finish(&c->t, ok, err);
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
        if (!table_get(&c->t, c->journal->marks, key, &stored, err))
            return false;
        if (!span_take(&stored, &header, sizeof header))
            continue;
        if (header.needed_until >= s->first)
            break;
        if (!table_delete(&c->t, c->journal->marks, key, err))
            return false;
    }
    return true;
}

static bool drop_first(journal_change *c, const journal_record *r, hash128 batch, error *err) {
    assert(r->number == c->summary.first);
    journal *j = c->journal;
    journal_summary *s = &c->summary;
    s->bytes -= journal_record_bytes(r);
    s->examples_trimmed += r->examples;
    if (r->kind == RECORD_PROTOBUF || r->kind == RECORD_JSON)
        s->whole_since = r->time + 1;
    s->first++;
    return table_delete(&c->t, j->records, numbered_key(&r->number), err) &&
           ((batch.low == 0 && batch.high == 0) ||
            table_delete(&c->t, j->batches, hash_key(&batch), err));
}

static bool trim(journal_change *c, error *err) {
    journal_summary *s = &c->summary;
    uint64_t kept = size_min(size_min(c->limits.keep_from, s->open_from), s->end);
    for (size_t trimmed = 0; s->first < kept; trimmed++) {
        record_header header;
        journal_record record;
        if (!journal_get(c->journal, &c->t, s->first, &record, &header, err))
            return false;
        bool expired =
            record.time + c->limits.age < c->limits.now && trimmed < MOST_EXPIRED_AT_ONCE;
        if (!expired && !journal_is_full(c))
            break;
        if (!drop_first(c, &record, header.batch, err))
            return false;
    }
    return trim_marks(c, err);
}

bool journal_trim(journal_change *c, journal_limits limits, error *err) {
    journal_record kept = {.reach = limits.keep_from};
    if (limits.keep_from > c->summary.first && limits.keep_from < c->summary.end &&
        !journal_get(c->journal, &c->t, limits.keep_from, &kept, NULL, err))
        return false;
    c->limits = limits;
    c->limits.keep_from = size_min(kept.reach, c->journal->pin);
    return trim(c, err);
}

static bool claim_batch_id(journal_change *c, journal_record *r, hash128 *hash, error *err) {
    span earlier;
    *hash = hash_bytes_128(r->batch_id.data, r->batch_id.size, 0);
    if (!table_get(&c->t, c->journal->batches, hash_key(hash), &earlier, err))
        return false;
    r->duplicate = earlier.data != NULL;
    return r->duplicate || table_put(&c->t, c->journal->batches, hash_key(hash),
                                     numbered_key(&c->summary.end), err);
}

static bool put_record(journal_change *c, const journal_record *r, hash128 batch, error *err) {
    assert(r->kind < (record_kind)SAMPLED && r->reach <= r->number);
    uint32_t flags = (rate_bytes(r) > 0 ? SAMPLED : 0) | (reach_bytes(r) > 0 ? REACHES : 0) |
                     (entry_bytes(r) > 0 ? FROM_ENTRY : 0);
    record_header header = {r->kind | flags, r->examples, c->limits.now, batch};
    char *place = table_reserve(&c->t, c->journal->records, numbered_key(&r->number),
                                journal_record_bytes(r), true, err);
    if (!place)
        return false;
    place = mempcpy(place, &header, sizeof header);
    place = mempcpy(place, &r->negative_sample_rate, rate_bytes(r));
    place = mempcpy(place, &r->reach, reach_bytes(r));
    place = mempcpy(place, &r->entry, entry_bytes(r));
    if (r->payload.size > 0)
        memcpy(place, r->payload.data, r->payload.size);
    return true;
}

bool journal_add(journal_change *c, journal_record *r, error *err) {
    assert(c->t.handle);
    journal_summary *s = &c->summary;
    hash128 batch = {0};
    r->duplicate = false;
    if (r->batch_id.size > 0 && !claim_batch_id(c, r, &batch, err))
        return false;
    if (r->duplicate) {
        s->duplicates += r->examples + r->ids.impressions;
        return true;
    }
    r->number = s->end++;
    r->reach = size_min(s->open_from, r->number);
    if (r->ids.impressions > 0)
        s->open_from = r->reach;
    s->bytes += journal_record_bytes(r);
    s->examples += r->examples;
    return put_record(c, r, batch, err);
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
    return table_put(&c->t, c->journal->cursors, hash_key(&name), span_of(both), err);
}

bool journal_append(journal *j, journal_batch *batches, journal_limits limits, error *err) {
    journal_change c;
    bool ok = journal_begin(j, &c, err) && journal_trim(&c, limits, err);
    for (journal_batch *batch = batches; ok && batch; batch = (journal_batch *)batch->item.next)
        ok = journal_add_batch(&c, batch, err);
    return journal_finish(&c, ok, err);
}
