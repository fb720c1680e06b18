/* Places in the journal: finding them, marking them, and keeping them from being trimmed. */
#include "daemon/journal/change.h"
#include "daemon/journal/marks.h"
#include "daemon/journal/search.h"
#include "tests/unit/daemon/stored_labels.h"
#include "tests/unit/scratch.h"

enum { AMPLE = 1 << 30 };

static error err;

static void append_at(journal *j, uint64_t time, journal_record record) {
    journal_batch batch = {.records = &record, .count = 1};
    assert_ok(journal_append(j, &batch, (journal_limits){AMPLE, AMPLE, .now = time}, &err));
}

/* Returns the first record that is left. */
static uint64_t trim_to(journal *j, uint64_t keep_from) {
    assert_ok(journal_append(j, NULL, (journal_limits){AMPLE, 0, keep_from, AMPLE}, &err));
    return journal_summarize(j).first;
}

/* Five records of two examples, at 1000, 1010, 1010, 1020 and 1030. */
static journal *open_filled(void **state) {
    static const uint64_t times[] = {1000, 1010, 1010, 1020, 1030};
    journal *j = journal_open(scratch_path(state, "journal.mdb").text, JOURNAL_CREATE, &err);
    assert_ok(j);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        append_at(j, times[i], (journal_record){RECORD_JSON, .examples = 2});
    return j;
}

static void assert_position(journal_position p, uint64_t record, uint64_t examples) {
    assert_int_equal(p.record, record);
    assert_int_equal(p.offset, 0);
    assert_int_equal(p.examples, examples);
}

static void assert_since(journal *j, uint64_t time, uint64_t record) {
    journal_position p;
    assert_ok(journal_position_since(j, time, &p, &err));
    assert_position(p, record, 2 * record);
}

TEST(a_time_leads_to_its_first_record_unless_an_event_since_then_is_gone) {
    journal *j = open_filled(state);
    journal_position p;
    const uint64_t cases[][2] = {{0, 0}, {1000, 0}, {1001, 1}, {1010, 1}, {1030, 4}, {1031, 5}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_since(j, cases[i][0], cases[i][1]);
    trim_to(j, 2);
    assert_fails_with(journal_position_since(j, 1010, &p, &err), "no longer holds all of that");
    assert_since(j, 1011, 3);
    trim_to(j, 5);
    assert_fails_with(journal_position_since(j, 1030, &p, &err), "no longer holds all of that");
    assert_since(j, 1031, 5);
    journal_close(j);
}

static void append_joined_labels(journal *j, record_kind kind, label_stage a, label_stage b) {
    uint64_t words[] = {stored_label(0, a, false), stored_label(0, b, false)};
    append_at(j, 2000,
              (journal_record){kind, kind == RECORD_LABELS ? 2 : 0,
                               .payload = {(char *)words, sizeof words}});
}

static journal_position step_back(journal *j, journal_position from, uint64_t labels) {
    assert_ok(journal_step_back(j, &from, labels, &err));
    return from;
}

TEST(stepping_back_counts_final_labels_only) {
    journal *j = open_filled(state);
    append_joined_labels(j, RECORD_OUTCOMES, AT_ONCE_CLOSED, AT_ONCE_CLOSED);
    append_joined_labels(j, RECORD_LABELS, AT_ONCE_SHOWN, AT_ONCE_CLICKED);
    append_joined_labels(j, RECORD_LABELS, AT_ONCE_SHOWN, LABEL);
    journal_position end = journal_end_of(journal_summarize(j));
    assert_position(step_back(j, end, 0), 8, 14);
    assert_position(step_back(j, end, 1), 7, 12);
    assert_position(step_back(j, end, 3), 5, 10);
    assert_position(step_back(j, end, 4), 4, 8);
    assert_position(step_back(j, (journal_position){end.journal, 3, 1, 7}, 1), 2, 4);
    assert_position(step_back(j, (journal_position){end.journal, 5, 1, 10}, 0), 5, 10);
    trim_to(j, 1);
    assert_position(step_back(j, end, 1000), 1, 2);
    journal_close(j);
}

TEST(a_backlog_is_as_old_as_its_first_example) {
    journal *j = open_filled(state);
    journal_position learned = journal_end_of(journal_summarize(j));
    uint64_t since;
    append_at(j, 2000, (journal_record){RECORD_JSON, .ids.impressions = 1});
    assert_ok(journal_waiting_since(j, learned, &since, &err));
    assert_int_equal(since, 0);
    append_at(j, 3000, (journal_record){RECORD_JSON, .examples = 1});
    assert_ok(journal_waiting_since(j, learned, &since, &err));
    assert_int_equal(since, 3000);
    journal_close(j);
}

static uint64_t reach_of(journal *j, uint64_t record) {
    uint64_t reach;
    assert_ok(journal_reach_of(j, record, &reach, &err));
    return reach;
}

static void close_windows(journal *j) {
    journal_change c;
    assert_ok(journal_begin(j, &c, &err));
    assert_ok(journal_add(&c, &(journal_record){RECORD_LABELS, .examples = 1}, &err));
    c.summary.open_from = NO_RECORD;
    assert_ok(journal_finish(&c, true, &err));
}

TEST(an_impression_is_kept_until_its_label_is_learned) {
    journal *j = open_filled(state);
    uint64_t reach;
    append_at(j, 2000, (journal_record){RECORD_JSON, .ids.impressions = 1});
    append_at(j, 2000, (journal_record){RECORD_JSON, .examples = 1});
    assert_true(reach_of(j, 4) == 4 && reach_of(j, 6) == 5 && reach_of(j, 7) == 5);
    assert_int_equal(trim_to(j, 7), 5);
    close_windows(j);
    assert_int_equal(trim_to(j, 7), 5);
    assert_int_equal(trim_to(j, 8), 8);
    assert_int_equal(reach_of(j, 8), 8);
    assert_fails_with(journal_reach_of(j, 7, &reach, &err), "no longer holds");
    assert_fails_with(journal_reach_of(j, 9, &reach, &err), "past the journal's end");
    journal_close(j);
}

TEST(a_pin_keeps_records_that_are_still_there) {
    journal *j = open_filled(state);
    assert_true(journal_pin(j, 2));
    assert_int_equal(trim_to(j, 4), 2);
    assert_true(journal_pin(j, NO_RECORD));
    assert_int_equal(trim_to(j, 3), 3);
    assert_false(journal_pin(j, 2));
    assert_int_equal(trim_to(j, 5), 5);
    journal_close(j);
}

static mark mark_at(mark_kind kind, uint64_t record, const char *name, const char *value) {
    return (mark){kind, {.record = record, .examples = 2 * record}, name, .value = value};
}

/* Their names and values, joined. */
static void assert_marks(journal *j, const char *expected) {
    mark_list list = {0};
    char text[64] = "", *end = text;
    assert_ok(marks_read(j, &list, &err));
    for (size_t i = 0; i < list.marks.count; i++)
        end = stpcpy(stpcpy(end, list.marks.items[i].name), list.marks.items[i].value);
    marks_free(&list);
    assert_string_equal(text, expected);
}

TEST(marks_are_read_as_they_are_due_and_go_with_the_last_record_that_they_concern) {
    journal *j = open_filled(state);
    mark marks[] = {mark_at(MARK_FORGET, 1, "b", "1"), mark_at(MARK_SKIP, 1, "c", NULL),
                    mark_at(MARK_FORGET, 0, NULL, "a")};
    marks[1].record = 3;
    assert_marks(j, "");
    assert_ok(marks_add(j, marks, COUNT_OF(marks), &err));
    assert_marks(j, "ab1c");
    trim_to(j, 3);
    assert_marks(j, "ac");
    trim_to(j, 4);
    assert_marks(j, "");
    journal_close(j);
}

TEST(loading_one_version_again_at_one_place_leaves_one_mark) {
    journal *j = open_filled(state);
    for (uint64_t serial = 1; serial <= 6; serial++) {
        mark load = serial == 6 ? mark_at(MARK_VERSION, 3, "a", "!")
                                : mark_at(MARK_VERSION, 2, serial % 2 ? "a" : "b", NULL);
        assert_ok(marks_propose(j, &load, 1, serial, &err) && marks_settle(j, serial, &err));
    }
    assert_marks(j, "baa!");
    trim_to(j, 3);
    assert_marks(j, "a!");
    journal_close(j);
}

TEST(a_swap_that_does_not_come_about_leaves_the_marks_as_they_were) {
    journal *j = open_filled(state);
    mark a = mark_at(MARK_VERSION, 2, "a", NULL), b = mark_at(MARK_SKIP, 2, "b", NULL);
    assert_ok(marks_propose(j, &a, 1, 1, &err));
    assert_ok(marks_propose(j, (mark[]){b, a}, 2, 2, &err));
    assert_marks(j, "aba");
    assert_ok(marks_settle(j, 1, &err));
    assert_marks(j, "a");
    assert_ok(marks_propose(j, &b, 1, 2, &err));
    assert_ok(marks_propose(j, &(mark){MARK_VERSION, a.at, .name = "c"}, 1, 2, &err));
    assert_ok(marks_settle(j, 2, &err));
    assert_marks(j, "ac");
    journal_close(j);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_time_leads_to_its_first_record_unless_an_event_since_then_is_gone),
        scratch_test(stepping_back_counts_final_labels_only),
        scratch_test(a_backlog_is_as_old_as_its_first_example),
        scratch_test(an_impression_is_kept_until_its_label_is_learned),
        scratch_test(a_pin_keeps_records_that_are_still_there),
        scratch_test(marks_are_read_as_they_are_due_and_go_with_the_last_record_that_they_concern),
        scratch_test(loading_one_version_again_at_one_place_leaves_one_mark),
        scratch_test(a_swap_that_does_not_come_about_leaves_the_marks_as_they_were),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
