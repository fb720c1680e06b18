/* The journal: its order, its limits, and what it remembers across a restart. */
#include "base/memory.h"
#include "daemon/journal/change.h"
#include "tests/unit/scratch.h"

static const journal_limits AMPLE = {.size = 1 << 30, .age = 1 << 30};

static error err;

static journal *open_journal(void **state) {
    journal *j = journal_open(scratch_path(state, "journal.mdb").text, JOURNAL_CREATE, &err);
    assert_ok(j);
    return j;
}

static journal *reopen(journal *j, void **state) {
    journal_close(j);
    return open_journal(state);
}

static journal_record event(const char *payload, const char *batch_id) {
    return (journal_record){RECORD_JSON, 2, span_of(payload), .batch_id = span_of(batch_id)};
}

/* Whether the record went in. */
static bool append(journal *j, journal_record record, journal_limits limits) {
    journal_batch batch = {.records = &record, .count = 1};
    assert_ok(journal_append(j, &batch, limits, &err));
    return !batch.refused && !record.duplicate;
}

/* Room for so many records of one letter. */
static journal_limits sized(size_t records, uint64_t keep_from) {
    journal_record one = event("a", "");
    return (journal_limits){records * journal_record_bytes(&one), AMPLE.age, keep_from, 0};
}

/* The payloads of all records, joined. */
static void assert_holds(journal *j, const char *expected) {
    char held[64] = "";
    size_t bytes = 0;
    transaction t = {0};
    journal_summary summary = journal_summarize(j);
    for (uint64_t number = summary.first; number < summary.end; number++) {
        journal_record record;
        assert_ok(journal_read(j, &t, number, &record, &err));
        strncat(held, record.payload.data, record.payload.size);
        bytes += journal_record_bytes(&record);
        transaction_pause(&t);
    }
    transaction_end(&t);
    assert_string_equal(held, expected);
    assert_int_equal(summary.bytes, bytes);
}

static void assert_cursor(journal *j, const char *stream, const char *expected) {
    stream_cursor cursor;
    assert_ok(journal_stream_cursor(j, stream, &cursor, &err));
    assert_string_equal(cursor.text, expected);
}

TEST(records_keep_their_order_and_their_facts_across_a_restart) {
    journal *j = open_journal(state);
    journal_record records[] = {event("a", ""), event("bb", ""), event("c", "")};
    journal_batch second = {.records = records + 2, .count = 1, .rejected = 5};
    journal_batch first = {{.next = &second.item}, .records = records, .count = 2};
    assert_ok(journal_append(j, &first, (journal_limits){AMPLE.size, .now = 1234}, &err));
    journal_summary before = journal_summarize(j);
    j = reopen(j, state);
    journal_summary after = journal_summarize(j);
    assert_memory_equal(&after, &before, sizeof after);
    assert_true(after.id != 0 && after.end == 3 && after.examples == 6 && after.rejected == 5);
    assert_true(append(j, event("d", ""), AMPLE));
    assert_holds(j, "abbcd");
    transaction t = {0};
    journal_record record;
    assert_ok(journal_read(j, &t, 1, &record, &err));
    assert_true(record.kind == RECORD_JSON && record.examples == 2 && record.time == 1234);
    transaction_pause(&t);
    assert_fails_with(journal_read(j, &t, 4, &record, &err), "lacks record 4");
    transaction_end(&t);
    journal_close(j);
}

TEST(a_batch_id_is_taken_once_for_as_long_as_its_record_is_held) {
    journal *j = open_journal(state);
    journal_record records[] = {event("a", "one"), event("x", "one"), event("b", "two")};
    assert_ok(journal_append(j, &(journal_batch){.records = records, .count = 3}, AMPLE, &err));
    assert_true(!records[0].duplicate && records[1].duplicate && !records[2].duplicate);
    j = reopen(j, state);
    assert_false(append(j, event("x", "two"), AMPLE));
    assert_holds(j, "ab");
    assert_true(journal_summarize(j).duplicates == 4 && journal_summarize(j).examples == 4);
    assert_true(append(j, event("c", "one"), sized(2, 1)));
    assert_holds(j, "bc");
    journal_close(j);
}

static void trim_at(journal *j, uint64_t now, uint64_t keep_from) {
    assert_ok(journal_append(j, NULL, (journal_limits){AMPLE.size, 100, keep_from, now}, &err));
}

TEST(old_records_are_trimmed_but_never_those_that_recovery_needs) {
    journal *j = open_journal(state);
    const char *payloads[] = {"a", "b", "c", "d"};
    for (uint64_t i = 0; i < COUNT_OF(payloads); i++)
        append(j, event(payloads[i], ""), (journal_limits){AMPLE.size, .now = 1000 + 10 * i});
    trim_at(j, 5, UINT64_MAX);
    assert_holds(j, "abcd");
    trim_at(j, 1110, UINT64_MAX);
    assert_holds(j, "bcd");
    trim_at(j, 9999, 2);
    assert_holds(j, "cd");
    trim_at(j, 9999, UINT64_MAX);
    j = reopen(j, state);
    assert_true(append(j, event("e", ""), AMPLE));
    assert_holds(j, "e");
    assert_int_equal(journal_summarize(j).first, 4);
    journal_close(j);
}

TEST(a_full_journal_refuses_examples_until_it_may_be_trimmed) {
    journal *j = open_journal(state);
    assert_true(append(j, event("a", ""), sized(2, 0)) && append(j, event("b", ""), sized(2, 0)));
    journal_record record = event("c", "retried");
    journal_batch batch = {
        .records = &record, .count = 1, .rejected = 1, .stream = "s", .cursor = {.text = "7-0"}};
    assert_ok(journal_append(j, &batch, sized(2, 0), &err));
    assert_true(batch.refused);
    assert_holds(j, "ab");
    assert_cursor(j, "s", "0-0");
    assert_ok(journal_append(j, &batch, sized(2, 2), &err));
    assert_false(batch.refused);
    assert_holds(j, "bc");
    assert_cursor(j, "s", "7-0");
    assert_int_equal(journal_summarize(j).rejected, 1);
    journal_close(j);
}

TEST(any_room_admits_a_whole_batch_and_a_flush_needs_none) {
    journal *j = open_journal(state);
    assert_true(append(j, event("larger than the journal", ""), sized(1, 0)));
    assert_false(append(j, event("x", ""), sized(1, 0)));
    assert_true(append(j, (journal_record){.kind = RECORD_FLUSH}, sized(1, 0)));
    assert_int_equal(journal_summarize(j).end, 2);
    journal_close(j);
}

TEST(each_stream_has_its_own_cursor_even_without_records) {
    journal *j = open_journal(state);
    journal_batch batches[] = {{.stream = "a", .cursor = {.text = "1700000000000-10"}},
                               {.stream = "b", .cursor = {.text = "5-0"}},
                               {.stream = "a", .cursor = {.text = "9-0"}}};
    for (size_t i = 0; i < COUNT_OF(batches); i++)
        assert_ok(journal_append(j, &batches[i], AMPLE, &err));
    j = reopen(j, state);
    assert_cursor(j, "a", "9-0");
    assert_cursor(j, "b", "5-0");
    assert_cursor(j, "c", "0-0");
    journal_close(j);
}

TEST(a_failed_append_changes_nothing_and_can_be_retried) {
    journal *j = open_journal(state);
    append(j, event("a", ""), AMPLE);
    journal_record record = event("b", "retried");
    journal_batch batch = {
        .records = &record, .count = 1, .stream = "s", .cursor = {.text = "7-0"}};
    disk_refuse_writes(true);
    bool appended = journal_append(j, &batch, sized(1, 1), &err);
    disk_refuse_writes(false);
    assert_fails_with(appended, "journal.mdb");
    assert_holds(j, "a");
    assert_cursor(j, "s", "0-0");
    assert_ok(journal_append(j, &batch, AMPLE, &err));
    assert_holds(j, "ab");
    journal_close(j);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(records_keep_their_order_and_their_facts_across_a_restart),
        scratch_test(a_batch_id_is_taken_once_for_as_long_as_its_record_is_held),
        scratch_test(old_records_are_trimmed_but_never_those_that_recovery_needs),
        scratch_test(a_full_journal_refuses_examples_until_it_may_be_trimmed),
        scratch_test(any_room_admits_a_whole_batch_and_a_flush_needs_none),
        scratch_test(each_stream_has_its_own_cursor_even_without_records),
        scratch_test(a_failed_append_changes_nothing_and_can_be_retried),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
