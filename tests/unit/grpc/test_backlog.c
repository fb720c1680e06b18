/* Which waiting calls are served, and which are shed. */
#include "daemon/net/backlog.h"
#include "tests/unit/check.h"

#include <math.h>

enum { CALLS = 100 };

static waiting_call calls[CALLS];

/* Call i arrives at i milliseconds. */
static void fill(backlog *b, size_t count, double deadline, size_t bytes) {
    backlog_init(b, 1.0);
    for (size_t i = 0; i < count; i++) {
        calls[i] = (waiting_call){.times = {(double)i / 1000, deadline}, bytes};
        backlog_add(b, &calls[i]);
    }
}

static size_t shed_all(backlog *b, double now) {
    size_t count = 0;
    for (const waiting_call *call; (call = backlog_take_shed(b, now)); count++)
        assert_ptr_equal(call, &calls[count]);
    return count;
}

TEST(a_burst_that_is_served_in_time_keeps_its_order) {
    backlog b;
    fill(&b, CALLS, INFINITY, 1);
    assert_int_equal(shed_all(&b, 0.99), 0);
    for (size_t i = 0; i < CALLS; i++)
        assert_ptr_equal(backlog_take_next(&b, 0.99), &calls[i]);
    assert_null(backlog_take_next(&b, 0.99));
}

TEST(in_overload_the_newest_go_first_until_it_is_over) {
    backlog b;
    fill(&b, CALLS, INFINITY, 1);
    assert_int_equal(shed_all(&b, 1.0005), CALLS - CALLS_NEVER_SHED);
    assert_ptr_equal(backlog_take_next(&b, 1.05), &calls[CALLS - 1]);
    assert_ptr_equal(backlog_take_next(&b, 1.2), &calls[CALLS - CALLS_NEVER_SHED]);
}

TEST(a_few_calls_go_only_at_their_deadlines) {
    backlog b;
    fill(&b, CALLS_NEVER_SHED, 60, 16 << 20);
    assert_int_equal(shed_all(&b, 59), 0);
    assert_int_equal(shed_all(&b, 60), CALLS_NEVER_SHED);
}

TEST(one_callers_deadline_is_no_overload) {
    backlog b;
    fill(&b, CALLS, INFINITY, 1);
    calls[0].times.deadline = 0.2;
    assert_int_equal(shed_all(&b, 0.5), 1);
    assert_ptr_equal(backlog_take_next(&b, 0.5), &calls[1]);
}

TEST(their_bytes_are_bounded_however_young_they_are) {
    backlog b;
    fill(&b, CALLS, INFINITY, 1 << 20);
    assert_int_equal(shed_all(&b, 0.1), CALLS - 64);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_that_is_served_in_time_keeps_its_order),
        cmocka_unit_test(in_overload_the_newest_go_first_until_it_is_over),
        cmocka_unit_test(a_few_calls_go_only_at_their_deadlines),
        cmocka_unit_test(one_callers_deadline_is_no_overload),
        cmocka_unit_test(their_bytes_are_bounded_however_young_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
