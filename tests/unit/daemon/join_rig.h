/* A join on a real journal, driven as the writer drives it, but by a made-up clock. */
#pragma once

#include "base/memory.h"
#include "base/random.h"
#include "daemon/journal/join.h"
#include "daemon/journal/joined_label.h"
#include "tests/unit/scratch.h"

enum { WINDOW = 100, MOST_IDS = 5000 };

static error err;

/* Ids are small numbers, and a list of them ends at the first 0. */
typedef struct {
    uint64_t impressions[MOST_IDS + 1], clicks[MOST_IDS + 1];
} event;

typedef struct {
    path_buffer path;
    feedback_settings settings;
    journal *journal;
    join *join;
    ARRAY(uint64_t) joined_labels; /* the words that the last change wrote */
} rig;

static inline void rig_reopen(rig *r) {
    join_close(r->join);
    journal_close(r->journal);
    assert_ok(r->journal = journal_open(r->path.text, JOURNAL_CREATE, &err));
    assert_ok(r->join = join_open(r->journal, &r->settings, &err));
}

static inline void rig_open(rig *r, void **state) {
    *r = (rig){scratch_path(state, "journal.mdb"), .settings = {.join_window = WINDOW}};
    rig_reopen(r);
}

static inline void rig_close(rig *r) {
    join_close(r->join);
    journal_close(r->journal);
    free(r->joined_labels.items);
}

static inline uint32_t hash_list(const uint64_t *ids, uint64_t *hashes) {
    uint32_t count = 0;
    for (; ids[count]; count++)
        hashes[count] = hash_mix(ids[count]);
    return count;
}

/* Reads the joined labels. Also checks that every record reaches only records that are held. */
static inline void read_joined_labels(rig *r, uint64_t from) {
    journal_summary held = journal_summarize(r->journal);
    transaction t = {0};
    r->joined_labels.count = 0;
    for (uint64_t number = from; number < held.end; number++) {
        journal_record record;
        assert_ok(journal_read(r->journal, &t, number, &record, &err));
        assert_in_range(record.reach, held.first, number);
        for (size_t i = 0; record.kind != RECORD_JSON && i < joined_label_count(record.payload);
             i++) {
            joined_label v = joined_label_at(record.payload, i);
            assert_in_range(place_record(v.place), record.reach, number - 1);
            assert_int_equal(record.kind, RECORD_LABELS);
            assert_false(v.interim);
            assert_ok(array_reserve(&r->joined_labels, r->joined_labels.count + 1, &err));
            v.suspect = false;
            r->joined_labels.items[r->joined_labels.count++] = joined_label_word(v);
        }
        transaction_pause(&t);
    }
    transaction_end(&t);
}

/* One change, which first trims all that a learner at the end would let it. `e` may be NULL. */
static inline bool rig_try(rig *r, const event *e, join_times times) {
    static uint64_t hashes[2 * MOST_IDS];
    journal_record record = {RECORD_JSON, .payload = span_of("event"), .ids.hashes = hashes};
    if (e) {
        record.ids.impressions = hash_list(e->impressions, hashes);
        record.ids.clicks = hash_list(e->clicks, hashes + record.ids.impressions);
    }
    journal_batch batch = {.records = &record, .count = e != NULL};
    uint64_t end = journal_summarize(r->journal).end;
    journal_limits limits = {.size = 1 << 30, .keep_from = end, .now = end + 1};
    journal_change c;
    bool ok = journal_begin(r->journal, &c, &err) && journal_trim(&c, limits, &err) &&
              journal_add_batch(&c, &batch, &err) && join_advance(r->join, &c, &batch, times, &err);
    ok = journal_finish(&c, ok, &err);
    join_conclude(r->join, ok);
    if (ok)
        read_joined_labels(r, end);
    return ok;
}

static inline void rig_fail(rig *r, const event *e, join_times times) {
    disk_refuse_writes(true);
    bool written = rig_try(r, e, times);
    disk_refuse_writes(false);
    assert_fails_with(written, "journal.mdb");
}

static inline void assert_counts(rig *r, join_counts expected) {
    join_counts counts = join_report(r->join);
    assert_memory_equal(&counts, &expected, sizeof counts);
}
