/* The join, case by case. */
#include "tests/unit/daemon/join_rig.h"

#define SHOWN(...) (&(event){.impressions = {__VA_ARGS__}})
#define CLICKED(...) (&(event){.clicks = {__VA_ARGS__}})

static void at(rig *r, uint64_t now, const event *e) {
    assert_ok(rig_try(r, e, (join_times){now, .watermark = now}));
}

/* As after an outage, when no window may close. */
static void held_at(rig *r, uint64_t now, const event *e) {
    assert_ok(rig_try(r, e, (join_times){now, .watermark = 0}));
}

/* An "l" for each label, in capitals if it is a click. */
static void assert_joined_labels(const rig *r, const char *expected) {
    char letters[16] = "";
    span words = {(const char *)r->joined_labels.items, r->joined_labels.count * sizeof(uint64_t)};
    assert_in_range(r->joined_labels.count, 0, sizeof letters - 1);
    for (size_t i = 0; i < r->joined_labels.count; i++)
        letters[i] = joined_label_at(words, i).clicked ? 'L' : 'l';
    assert_string_equal(letters, expected);
}

TEST(an_id_is_open_for_one_window_and_remembered_for_another) {
    rig r;
    rig_open(&r, state);
    at(&r, 0, SHOWN(1, 2, 3, 4, 1));
    at(&r, WINDOW - 1, CLICKED(2, 2));
    assert_joined_labels(&r, "");
    at(&r, WINDOW, NULL);
    assert_joined_labels(&r, "lLll");
    at(&r, 2 * WINDOW - 1, &(event){{1}, {3}});
    at(&r, 2 * WINDOW, NULL);
    at(&r, 2 * WINDOW, CLICKED(4));
    join_counts counts = {.impressions_labelled = 4,
                          .impressions_repeated = 2,
                          .clicks_joined = 1,
                          .clicks_repeated = 1,
                          .clicks_late = 1,
                          .clicks_waiting = 1};
    assert_counts(&r, counts);
    at(&r, 3 * WINDOW, NULL);
    counts.clicks_waiting = 0;
    counts.clicks_orphaned = 1;
    assert_counts(&r, counts);
    rig_close(&r);
}

TEST(a_click_waits_one_window_for_its_impression) {
    rig r;
    rig_open(&r, state);
    at(&r, 0, CLICKED(1, 2));
    at(&r, WINDOW - 1, SHOWN(1));
    at(&r, WINDOW, NULL);
    at(&r, WINDOW, SHOWN(2));
    at(&r, 2 * WINDOW, NULL);
    assert_joined_labels(&r, "Ll");
    assert_counts(&r, (join_counts){.impressions_labelled = 2,
                                    .clicks_joined = 1,
                                    .clicks_early = 1,
                                    .clicks_orphaned = 1});
    rig_close(&r);
}

TEST(an_early_click_is_known_again_for_as_long_as_its_impression_is) {
    rig r;
    rig_open(&r, state);
    at(&r, 0, CLICKED(1));
    held_at(&r, WINDOW + 50, SHOWN(1));
    at(&r, 2 * WINDOW, NULL);
    at(&r, 2 * WINDOW, CLICKED(1));
    assert_joined_labels(&r, "");
    at(&r, 3 * WINDOW, NULL);
    assert_joined_labels(&r, "L");
    at(&r, 3 * WINDOW, CLICKED(1));
    assert_counts(&r, (join_counts){.impressions_labelled = 1,
                                    .clicks_joined = 1,
                                    .clicks_early = 1,
                                    .clicks_repeated = 2});
    rig_close(&r);
}

/* The writer knows a journal that is full of open windows by `open_from` being its first record. */
TEST(a_waiting_click_whose_record_is_trimmed_does_not_reach_back_to_it) {
    rig r;
    rig_open(&r, state);
    at(&r, 0, CLICKED(1));
    at(&r, 1, SHOWN(2));
    journal_summary held = journal_summarize(r.journal);
    assert_int_equal(held.first, 1);
    assert_int_equal(held.open_from, 1);
    rig_close(&r);
}

TEST(making_room_closes_the_oldest_quarter_and_counts_those_that_were_not_due) {
    rig r;
    rig_open(&r, state);
    at(&r, 0, &(event){{1, 2, 3, 4, 5, 6, 7}, {2}});
    assert_ok(rig_try(&r, NULL, (join_times){1, 0, .make_room = true}));
    assert_joined_labels(&r, "lL");
    assert_ok(rig_try(&r, NULL, (join_times){WINDOW, 0, .make_room = true}));
    assert_int_equal(join_report(r.join).impressions_cut_short, 4);
    assert_ok(rig_try(&r, NULL, (join_times){WINDOW, WINDOW, .make_room = true}));
    assert_counts(
        &r,
        (join_counts){.impressions_labelled = 7, .clicks_joined = 1, .impressions_cut_short = 4});
    rig_close(&r);
}

/* Each refusal holds the watermark back, so in a journal that is too small it never moves. */
TEST(ids_are_forgotten_even_if_windows_only_ever_close_to_make_room) {
    rig r;
    rig_open(&r, state);
    held_at(&r, 0, SHOWN(1));
    assert_ok(rig_try(&r, NULL, (join_times){2 * WINDOW, 0, .make_room = true}));
    held_at(&r, 2 * WINDOW, CLICKED(1));
    assert_int_equal(join_report(r.join).clicks_waiting, 1);
    rig_close(&r);
}

TEST(a_change_that_fails_is_undone_though_it_grew_the_table) {
    static event many;
    for (uint64_t i = 0; i < MOST_IDS; i++)
        many.impressions[i] = many.clicks[i] = i + 1;
    rig r;
    rig_open(&r, state);
    at(&r, 0, SHOWN(1));
    rig_fail(&r, &many, (join_times){2 * WINDOW, .watermark = 2 * WINDOW});
    assert_counts(&r, (join_counts){.impressions_waiting = 1});
    held_at(&r, 2 * WINDOW, &many);
    rig_reopen(&r);
    at(&r, 3 * WINDOW, NULL);
    assert_int_equal(r.joined_labels.count, MOST_IDS);
    assert_counts(&r, (join_counts){.impressions_labelled = MOST_IDS,
                                    .impressions_repeated = 1,
                                    .clicks_joined = MOST_IDS});
    rig_close(&r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(an_id_is_open_for_one_window_and_remembered_for_another),
        scratch_test(a_click_waits_one_window_for_its_impression),
        scratch_test(an_early_click_is_known_again_for_as_long_as_its_impression_is),
        scratch_test(a_waiting_click_whose_record_is_trimmed_does_not_reach_back_to_it),
        scratch_test(making_room_closes_the_oldest_quarter_and_counts_those_that_were_not_due),
        scratch_test(ids_are_forgotten_even_if_windows_only_ever_close_to_make_room),
        scratch_test(a_change_that_fails_is_undone_though_it_grew_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
