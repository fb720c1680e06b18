/* What a walk meets, within its bounds. */
#include "daemon/journal/change.h"
#include "tests/unit/daemon/learner_scene.h"

#include <stdio.h>

static error err;

/* A letter for each passage's kind up to the end, and any count of examples after it. */
static const char *meet_all(walk *w) {
    static char met[128];
    bool new_marks;
    passage p;
    size_t used = 0;
    met[0] = '\0';
    assert_ok(walk_look(w, &new_marks, &err));
    assert_ok(walk_peek(w, &p, &err));
    while (p.kind != PASSAGE_END) {
        assert_true(walk_has_more(w) && used < sizeof met / 2);
        used +=
            (size_t)snprintf(met + used, sizeof met - used, "%c%.0u", ".nexdfsm"[p.kind], p.rows);
        walk_pass(w, &p, p.rows);
        assert_ok(walk_peek(w, &p, &err));
    }
    assert_false(walk_has_more(w));
    return met;
}

static void check_walk(scene *s, journal_position from, walk_bounds bounds, const char *expected) {
    walk w = walk_from(s->journal, from, bounds);
    assert_string_equal(meet_all(&w), expected);
    walk_free(&w);
}

static void open_with_history(scene *s, void **state) {
    scene_open(s, state);
    add_examples(s, 5);
    example_place shown = add_impressions(s, 100, 2, 0);
    add_batch_size(s, '3');
    add_examples(s, 4);
    add_joined_labels(s, shown, 2, LABEL, true);
    add_flush(s);
    add_examples(s, 3);
}

TEST(bounds_end_it_or_leave_sources_out) {
    const uint64_t none = NO_RECORD;
    const struct {
        walk_bounds bounds;
        const char *met;
    } cases[] = {
        {WHOLE_JOURNAL, "e5nse4e1e1fe3"},
        {{.end_record = 3, .end_examples = none}, "e5ns"},
        {{none, .end_examples = 0}, ""},
        {{none, .end_examples = 7}, "e5nse2"},
        {{none, .end_examples = 10}, "e5nse4e1"},
        {{none, .end_examples = 11}, "e5nse4e1e1f"},
        {{none, none, .oldest_source = 2}, "x5nse4x1x1fe3"},
        {{none, none, .gap_from = 1, .gap_to = 3}, "e5nse4x1x1fe3"},
        {{none, none, .gap_from = 3, .gap_to = none}, "e5nsx4e1e1fx3"},
        {{none, none, .settings_from = 3}, "e5nfe4e1e1fe3"},
    };
    scene s;
    open_with_history(&s, state);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_walk(&s, (journal_position){0}, cases[i].bounds, cases[i].met);
    scene_close(&s);
}

TEST(it_goes_on_when_its_bounds_widen_or_the_journal_grows) {
    scene s;
    open_with_history(&s, state);
    walk w = walk_from(s.journal, (journal_position){0}, WHOLE_JOURNAL);
    w.bounds.end_examples = 7;
    assert_string_equal(meet_all(&w), "e5nse2");
    w.bounds = WHOLE_JOURNAL;
    assert_string_equal(meet_all(&w), "e2e1e1fe3");
    add_examples(&s, 6);
    assert_string_equal(meet_all(&w), "e6");
    journal_summary held = journal_summarize(s.journal);
    assert_true(w.at.examples == held.examples && w.bytes_passed == held.bytes);
    walk_free(&w);
    scene_close(&s);
}

TEST(a_skip_holds_for_a_walk_that_begins_after_it) {
    scene s;
    open_with_history(&s, state);
    add_mark(&s, 2, (mark){MARK_SKIP, .record = 2});
    check_walk(&s, (journal_position){0}, WHOLE_JOURNAL, "e2mx3nse4x1x1fe3");
    check_walk(&s, (journal_position){.offset = 2, .examples = 2}, WHOLE_JOURNAL, "mx3nse4x1x1fe3");
    check_walk(&s, (journal_position){.record = 4, .examples = 9}, WHOLE_JOURNAL, "x1x1fe3");
    scene_close(&s);
}

TEST(records_that_are_trimmed_under_it_are_an_error_unless_it_may_pass_them) {
    scene s;
    open_with_history(&s, state);
    walk w = walk_from(s.journal, (journal_position){0}, WHOLE_JOURNAL);
    bool new_marks;
    passage p;
    assert_ok(walk_look(&w, &new_marks, &err));
    journal_limits limits = {.size = 1 << 30, .keep_from = 5, .now = 100000};
    assert_ok(journal_append(s.journal, NULL, limits, &err));
    assert_fails_with(walk_peek(&w, &p, &err), "no longer holds record 0");
    w.bounds.passes_trimmed = true;
    assert_string_equal(meet_all(&w), "fe3");
    assert_int_equal(w.at.examples, 14);
    walk_free(&w);
    scene_close(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(bounds_end_it_or_leave_sources_out),
        scratch_test(it_goes_on_when_its_bounds_widen_or_the_journal_grows),
        scratch_test(a_skip_holds_for_a_walk_that_begins_after_it),
        scratch_test(records_that_are_trimmed_under_it_are_an_error_unless_it_may_pass_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
