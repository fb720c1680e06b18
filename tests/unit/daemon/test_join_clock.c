/* The join's clock, told made-up times. */
#include "daemon/journal/join_clock.h"
#include "tests/unit/check.h"

enum { WINDOW = 10000, STORED = 50000 };

#define DRAINED UINT64_MAX

/* In ticks of a second. */
static void run(join_clock *c, int seconds, bool cut_off) {
    for (int i = 0; i < seconds; i++)
        join_clock_move(c, c->read_at + 1, cut_off);
}

static join_clock calm_clock(void) {
    join_clock c = join_clock_start(STORED - WINDOW, WINDOW, 1000);
    run(&c, WINDOW / 1000, false);
    assert_int_equal(join_clock_watermark(&c, DRAINED), STORED);
    return c;
}

/* Checks that the clock stands at STORED, and that no window closes during the grace. */
static void assert_grace(join_clock *c, int seconds) {
    assert_int_equal((uint64_t)c->now, STORED);
    run(c, seconds - 1, false);
    assert_int_equal(join_clock_watermark(c, DRAINED), 0);
    run(c, 1, false);
    assert_int_equal(join_clock_watermark(c, DRAINED), STORED + 1000 * seconds);
}

TEST(a_start_goes_on_from_the_stored_time_and_waits_a_window_or_two_minutes) {
    join_clock c = join_clock_start(STORED, WINDOW, 1e6);
    assert_grace(&c, 10);
    c = join_clock_start(STORED, 3600000, 0);
    assert_grace(&c, 120);
}

TEST(it_stands_while_senders_are_cut_off) {
    join_clock c = calm_clock();
    run(&c, 1000, true);
    assert_grace(&c, 10);
}

TEST(a_jump_ahead_is_an_outage) {
    join_clock c = calm_clock();
    join_clock_move(&c, c.read_at + 86400, false);
    assert_grace(&c, 10);
}

TEST(a_jump_back_takes_nothing_back) {
    join_clock c = calm_clock();
    join_clock_move(&c, c.read_at - 500, false);
    assert_int_equal(join_clock_watermark(&c, DRAINED), STORED);
    run(&c, 1, false);
    assert_int_equal(join_clock_watermark(&c, DRAINED), STORED + 1000);
}

TEST(a_short_stall_costs_a_fifth_of_a_window_at_most) {
    join_clock c = join_clock_start(0, 1000, 0);
    join_clock_move(&c, 2.5, false);
    assert_int_equal((uint64_t)c.now, 200);
}

TEST(the_watermark_waits_for_the_stream_and_needs_it_read_after_the_grace) {
    join_clock c = calm_clock();
    run(&c, 5, false);
    assert_int_equal(join_clock_watermark(&c, STORED + 1234), STORED + 1234);
    assert_int_equal(join_clock_watermark(&c, STORED - 1), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_start_goes_on_from_the_stored_time_and_waits_a_window_or_two_minutes),
        cmocka_unit_test(it_stands_while_senders_are_cut_off),
        cmocka_unit_test(a_jump_ahead_is_an_outage),
        cmocka_unit_test(a_jump_back_takes_nothing_back),
        cmocka_unit_test(a_short_stall_costs_a_fifth_of_a_window_at_most),
        cmocka_unit_test(the_watermark_waits_for_the_stream_and_needs_it_read_after_the_grace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
